heat_template_version: wallaby
resources:
  clock: {type: OS::Heat::Value, properties: {value: {yaql: {expression: now()}}}}
  slip: {type: OS::Heat::Value, properties: {value: {yaql: {expression: "[1].selct($)"}}}}
  syntax: {type: OS::Heat::Value, properties: {value: {yaql: {expression: "1 +"}}}}
