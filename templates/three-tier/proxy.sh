#!/bin/sh -e
dnf install -y haproxy
{
    printf 'defaults\n  mode http\n  timeout connect 5s\n  timeout client 30s\n  timeout server 30s\n'
    printf 'listen web\n  bind :80\n'
    for address in @SERVERS@; do echo "  server $address $address:8080 check"; done
} > /etc/haproxy/haproxy.cfg
systemctl enable --now haproxy
