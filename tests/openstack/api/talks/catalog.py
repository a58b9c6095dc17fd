"""What a server says of itself and of templates. The descriptions are its own, and left out."""

from .plain import without_prose
from .talk import Talk, template

TYPE = "OS::Heat::RandomString"


def types(talk: Talk) -> None:
    def get(path: str) -> None:
        talk.note(path, without_prose(talk.read(path)))

    get("/build_info")
    get("/template_versions")
    get(f"/resource_types?name={TYPE}")
    get("/resource_types?name=.*::RandomS&with_description=True")
    get("/resource_types?name=RandomS")
    get(f"/resource_types?name={TYPE}&support_status=DEPRECATED")
    get("/resource_types?support_status=none")
    get(f"/resource_types/{TYPE}")
    get("/resource_types/No::Such::Type")
    get(f"/resource_types/{TYPE}/template")
    get(f"/resource_types/{TYPE}/template?template_type=hot")
    get(f"/resource_types/{TYPE}/template?template_type=none")
    get("/resource_types/No::Such::Type/template")
    get("/template_versions/none/functions")
    for version in ["heat_template_version.2013-05-23", "heat_template_version.wallaby"]:
        found = talk.read(f"/template_versions/{version}/functions")["template_functions"]
        talk.note(version, sorted(function["functions"] for function in found))
    [service, *_] = talk.admin.send("GET", "/services").body["services"]
    talk.note("a service", sorted(service))


CLOUDFORMATION = {
    "AWSTemplateFormatVersion": "2010-09-09",
    "Parameters": {
        "Size": {"Type": "Number", "MinValue": 1, "Default": 2, "ConstraintDescription": "Some"},
        "Key": {"Type": "String", "NoEcho": True, "AllowedPattern": "[a-z]+"},
    },
    "Resources": {"It": {"Type": "OS::Heat::None"}},
}


def validate(talk: Talk) -> None:
    pair, outer = talk.request("pair", template("pair")), talk.request("outer", template("outer"))
    given = {"parameters": {"word": "given"}, "environment": {"parameter_defaults": {"number": 4}}}
    files = {"env.yaml": "parameters: {word: filed}", "more.yaml": "parameters: {number: 2}"}
    for label, query, body in [
        ("plain", "", pair),
        ("given", "", pair | given),
        ("environment files", "", pair | {"files": files, "environment_files": list(files)}),
        ("unknown parameter", "", pair | {"parameters": {"stray": 1}}),
        ("CloudFormation", "", {"template": CLOUDFORMATION}),
        ("outer", "", outer),
        ("nested", "?show_nested=True", outer),
        ("ignoring", "?ignore_errors=99001", pair),
    ]:
        talk.ask(label, "POST", f"/validate{query}", body)
