cases:
  - resources:
      script: {type: OS::Heat::SoftwareConfig, properties: {config: "#!/bin/sh"}}
    properties: {parts: [config: {get_resource: script}]}
    updates:
      - {parts: [{config: plain text, filename: note}]}
