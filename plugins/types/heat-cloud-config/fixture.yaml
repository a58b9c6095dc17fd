cases:
  - properties: {cloud_config: {packages: [nginx]}}
    updates:
      - {cloud_config: {packages: [nginx, git]}}
