heat_template_version: wallaby
description: A generated password, which must survive the move.

parameters:
  note: {type: string, default: first, hidden: true}

resources:
  secret: {type: OS::Heat::RandomString}

outputs:
  secret: {value: {get_attr: [secret, value]}}
