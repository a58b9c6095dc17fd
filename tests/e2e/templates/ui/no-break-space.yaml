heat_template_version: wallaby
description: Copied from a web page.
