"""openstacksdk: its cloud layer, which Ansible's stack module uses, and its proxy."""

from .clients import as_user
from .http import Json
from .talk import Talk, template, until


def fields(resource: Json) -> Json:
    """What the SDK made of an answer."""
    known = resource.to_dict(computed=False, ignore_none=True)
    return {name: value for name, value in known.items() if name != "location"}


def stacks(talk: Talk) -> None:
    import openstack

    with as_user(talk):
        cloud = openstack.connect()
        heat, name = cloud.orchestration, f"{talk.prefix}disk"
        made = cloud.create_stack(name, template_file="disk.yaml", wait=True, word="1")
        talk.note("create_stack", fields(made))
        talk.note("stacks", [fields(stack) for stack in heat.stacks(name=name, limit=1)])
        changed = cloud.update_stack(name, template_file="disk.yaml", wait=True, word="two")
        talk.note("update_stack", fields(changed))
        talk.note("resources", [fields(resource) for resource in heat.resources(made)])
        events = heat.stack_events(made, sort_dir="asc", limit=4)
        talk.note("stack_events", [f"{it.resource_name} {it.resource_status}" for it in events])
        talk.note("get_stack_environment", fields(heat.get_stack_environment(made)))
        talk.note("get_stack_template", fields(heat.get_stack_template(made)))
        talk.note("get_stack_files", heat.get_stack_files(made))
        talk.note("validate_template", fields(heat.validate_template(template("disk"))))
        heat.check_stack(made)
        until("the check", lambda: heat.get_stack(made.id).status == "CHECK_COMPLETE")
        talk.note("delete_stack", cloud.delete_stack(name, wait=True))
        talk.note("find_stack", [heat.find_stack(name), heat.find_stack(made.id)])

        config = heat.create_software_config(name="setup", config="true", inputs=[], outputs=[])
        talk.note("get_software_config", fields(heat.get_software_config(config.id)))
        heat.delete_software_config(config, ignore_missing=False)
