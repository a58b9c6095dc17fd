heat_template_version: wallaby
resources:
  child: {type: parts/child.yaml, properties: {colour: red}}
  lost: {type: parts/lost.yaml}
  script: {type: OS::Heat::Value, properties: {value: {get_file: parts/boot.sh}}}
