# heat-api-cfn names no project when it checks a rule, so the default refuses every guest's poll.
"cloudformation:DescribeStackResource": "role:reader or role:heat_stack_user"
