#!/bin/sh
# Templates call the cfn tools as /opt/aws/bin/cfn-*, where packages don't put them.
if command -v cfn-create-aws-symlinks >/dev/null 2>&1; then
    cfn-create-aws-symlinks
fi
exit 0
