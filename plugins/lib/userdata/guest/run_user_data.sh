#!/bin/sh
# Runs the template's boot script, keeps its output, and leaves a mark if it succeeds.
folder=/var/lib/heat-cfntools
script=$folder/cfn-userdata
log=/var/log/heat-provision.log

touch "$log" && chmod 600 "$log"
exec >>"$log" 2>&1

if [ "$(head -c 2 "$script")" = '#!' ]; then
    echo "$(date -u): running $script"
    chmod 700 "$script"
    "$script"
    status=$?
    echo "$(date -u): $script ended with status $status"
    [ "$status" -eq 0 ] || exit "$status"
else
    echo "$(date -u): $script does not start with #!, so it is not run"
fi
touch "$folder/provision-finished"
