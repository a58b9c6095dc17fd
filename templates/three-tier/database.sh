#!/bin/sh -e
report() { @SIGNAL@ --fail --retry 30 --retry-all-errors --data-binary "{\"status\": \"$1\"}"; }
trap 'report FAILURE' EXIT

# A volume's serial number is the start of its id.
disk=$(ls /dev/disk/by-id/*"$(echo @VOLUME@ | cut -c1-20)"* | head -n 1)
blkid "$disk" || mkfs.ext4 "$disk"
mkdir -p /var/lib/pgsql
echo "$disk /var/lib/pgsql ext4 defaults 0 2" >> /etc/fstab
mount /var/lib/pgsql
dnf install -y postgresql-server
restorecon -R /var/lib/pgsql

# The volume may hold a whole database, or what an earlier try has left.
cd /var/lib/pgsql
[ -e data/PG_VERSION ] || postgresql-setup --initdb
add_line() { grep -qxF "$1" "$2" || echo "$1" >> "$2"; }
add_line "listen_addresses = '*'" data/postgresql.conf
add_line 'host app app samenet scram-sha-256' data/pg_hba.conf
systemctl enable --now postgresql
sql() { runuser -u postgres -- psql -tAc "$1"; }
[ "$(sql "SELECT 1 FROM pg_roles WHERE rolname = 'app'")" ] || sql 'CREATE USER app'
sql "ALTER USER app PASSWORD '@PASSWORD@'"
[ "$(sql "SELECT 1 FROM pg_database WHERE datname = 'app'")" ] || sql 'CREATE DATABASE app OWNER app'

trap - EXIT
report SUCCESS
