heat_template_version: wallaby
outputs:
  a:
    value:
      -	one
