#!/bin/sh -e
dnf install -y python3-psycopg2
cat > /usr/local/bin/app.py <<'APP'
import socket, wsgiref.simple_server, psycopg2

def page(request, respond):
    with psycopg2.connect("") as database, database.cursor() as cursor:
        cursor.execute("SELECT now()")
        respond("200 OK", [("Content-Type", "text/plain")])
        return [f"{socket.gethostname()}: the database's time is {cursor.fetchone()[0]}\n".encode()]

wsgiref.simple_server.make_server("", 8080, page).serve_forever()
APP
(umask 077; printf 'PGHOST=@DATABASE@\nPGUSER=app\nPGPASSWORD=@PASSWORD@\n' > /etc/app.env)
cat > /etc/systemd/system/app.service <<'UNIT'
[Service]
DynamicUser=yes
EnvironmentFile=/etc/app.env
ExecStart=/usr/bin/python3 /usr/local/bin/app.py
[Install]
WantedBy=multi-user.target
UNIT
systemctl enable --now app
