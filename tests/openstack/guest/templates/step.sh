#!/bin/sh -e
# Notes each run. At an update it ends only once it has seen the host go down and come back.
say() { echo "step: $1" >/dev/console; }
host_is_up() { curl --silent --fail --output /dev/null "$outage_of/healthz"; }

echo "$deploy_action $word" >>/root/history
if [ "$deploy_action" = UPDATE ]; then
    host_is_up
    say "waiting for the outage"
    while host_is_up; do sleep 1; done
    say "the host is down"
    until host_is_up; do sleep 1; done
fi
say "$(tr '\n' ';' </root/history)"
cp /root/history "$heat_outputs_path.history"
echo "$deploy_server_id"
