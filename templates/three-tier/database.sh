#!/bin/sh -e
report() { @SIGNAL@ --data-binary "{\"status\": \"$1\"}"; }
trap 'report FAILURE' EXIT

blkid /dev/vdb || mkfs.ext4 /dev/vdb
mkdir -p /var/lib/pgsql
echo '/dev/vdb /var/lib/pgsql ext4 defaults 0 2' >> /etc/fstab
mount /var/lib/pgsql
dnf install -y postgresql-server
restorecon -R /var/lib/pgsql
if [ ! -e /var/lib/pgsql/data/PG_VERSION ]; then
    postgresql-setup --initdb
    echo "listen_addresses = '*'" >> /var/lib/pgsql/data/postgresql.conf
    echo 'host app app samenet scram-sha-256' >> /var/lib/pgsql/data/pg_hba.conf
    systemctl start postgresql
    runuser -u postgres -- psql -c "CREATE USER app PASSWORD '@PASSWORD@'" -c 'CREATE DATABASE app OWNER app'
fi
systemctl enable --now postgresql

trap - EXIT
report SUCCESS
