"""The differences from Heat that are meant. docs/api.md tells users of them."""

from fnmatch import fnmatchcase

# Each reason, with patterns for the places that it explains.
KNOWN = {
    "No project is made for a stack's guests": ["*/stack_user_project_id", "*/user_project_id"],
    "An error says more": ["*/error/diagnostics", "*/error/message"],
    "An error of the same status has another type": [
        "requests/bad flag/*/type",
        "requests/unknown hook/*/type",
        "software/* input/*/type",
        "actions/signal while suspended/*/type",
    ],
    "Every error has the usual body": ["addresses/final slash/body/*", "addresses/no such method"],
    "Heat's 500 is a 400": ["software/delete a config in use/status"],
    "Inputs must be a list": ["software/unlisted input/status"],
    "A resource that is not begun has no inbox": ["failures/signal unbegun/status"],
    "The API has the one prefix /v1": ["addresses/version 1.0/status"],
    "Validation refuses a resource that no parameter could mend": [
        "requests/validate: bad property/status",
        "requests/validate: missing property/status",
        "requests/validate: missing file/status",
    ],
    "Validation lists no group among the nested templates": ["validate/nested/*/group"],
    "A list shows descriptions": ["*/stacks/?/description", "sdk/stacks/?/description"],
    "A detailed list is detailed": ["lists/detail/*"],
    "Several statuses in a filter are not mixed": ["lists/?stack_status=*&stack_status=*"],
    "A group shows its members' references unasked": ["nested/group/*/attributes/refs*"],
    "Validation hides hidden values": ["commands/*validate*/password*"],
    "Types have no release": ["catalog/*/support_status/version"],
    "A resource's reason for failing is the bare cause": ["failures/*/resource_status_reason"],
    "Outputs are right after a rollback": ["failures/kept/*/output_value"],
    "A nested template's hidden default is masked": [
        "nested/child/files/body/pair.yaml",
        "commands/stack file list*/pair.yaml",
    ],
    "An event names whoever asked": ["*/events/*/user_*", "*/event/user_*"],
    "An export names a nested stack's type": ["adoption/export/body/resources/*/type"],
    "An adoption is no update": ["adoption/adopted/*/updated_time"],
    "An event has no id before the cloud gives one, and shows defaults too": [
        "events/all/body/events/[13]/physical_resource_id",
        "events/*/resource_properties/*",
        "openstack/stack event list*/1/physical_resource_id",
    ],
    "A preview shows properties, but no other values": [
        "previews/*/output_value",
        "previews/*/metadata/*",
        "previews/*/attributes/value",
    ],
    "An update preview shows resources as they are, and knows their attributes": [
        "previews/rename/*/unchanged/0/*",
        "previews/same/*",
        "commands/stack update --dry-run*/replaced/0/*",
    ],
    "A snapshot's data is shown with it alone, and holds what was saved": [
        "actions/snapshot/body/*",
        "actions/list snapshots/*/data",
        "actions/show snapshot/*/data/resources/*",
    ],
    "An export holds the files once, and each type's own data": [
        "*/environment/encrypted_param_names",
        "adoption/export/*/pair.yaml",
        "adoption/export/*/resource_data*",
        "adoption/export/body/resources/group/template/outputs",
    ],
}


def is_meant(place: str) -> bool:
    return any(fnmatchcase(place, pattern) for patterns in KNOWN.values() for pattern in patterns)
