"""Drivers for Neutron's VPN, tap and L2 gateway plugins, which do their agents' reporting."""

from typing import Any

from networking_l2gw.services.l2gateway.service_drivers import L2gwDriver
from neutron_lib import constants
from neutron_taas.db.taas_db import Taas_db_Mixin as TapRecords
from neutron_taas.services.taas.service_drivers import TaasBaseDriver
from neutron_vpnaas.services.vpn.service_drivers import VpnDriver


def _nothing(*_arguments: Any) -> None:
    pass


class Vpn(VpnDriver):
    """A service stays PENDING_CREATE until its first connection, which is ACTIVE at once."""

    update_vpnservice = delete_vpnservice = _nothing
    update_ipsec_site_connection = delete_ipsec_site_connection = _nothing

    def create_vpnservice(self, context: Any, vpnservice: Any) -> None:
        """Record the router's external addresses as the near end of the tunnels."""
        admin = context.elevated()
        gateway = self.l3_plugin.get_router(admin, vpnservice["router_id"])["external_gateway_info"]
        addresses = [fixed["ip_address"] for fixed in gateway["external_fixed_ips"]]
        self.service_plugin.set_external_tunnel_ips(
            admin,
            vpnservice["id"],
            v4_ip=next((address for address in addresses if ":" not in address), None),
            v6_ip=next((address for address in addresses if ":" in address), None),
        )

    def create_ipsec_site_connection(self, context: Any, connection: Any) -> None:
        active = {"status": constants.ACTIVE, "updated_pending_status": True}
        report = {
            "id": connection["vpnservice_id"],
            "ipsec_site_connections": {connection["id"]: active},
            **active,
        }
        self.service_plugin.update_status_by_agent(context.elevated(), [report])


class Tap(TaasBaseDriver):
    """Makes tap services and flows ACTIVE, and removes those that are PENDING_DELETE."""

    create_tap_service_precommit = delete_tap_service_postcommit = _nothing
    create_tap_flow_precommit = delete_tap_flow_postcommit = _nothing
    create_tap_mirror_precommit = create_tap_mirror_postcommit = _nothing
    delete_tap_mirror_precommit = delete_tap_mirror_postcommit = _nothing

    def create_tap_service_postcommit(self, context: Any) -> None:
        self.service_plugin.update_tap_service(
            context._plugin_context,
            context.tap_service["id"],
            {"tap_service": {"status": constants.ACTIVE}},
        )

    def create_tap_flow_postcommit(self, context: Any) -> None:
        self.service_plugin.update_tap_flow(
            context._plugin_context,
            context.tap_flow["id"],
            {"tap_flow": {"status": constants.ACTIVE}},
        )

    # The plugin's own delete methods would call the driver again.

    def delete_tap_service_precommit(self, context: Any) -> None:
        identifier = context.tap_service["id"]
        TapRecords.delete_tap_service(self.service_plugin, context._plugin_context, identifier)

    def delete_tap_flow_precommit(self, context: Any) -> None:
        identifier = context.tap_flow["id"]
        TapRecords.delete_tap_flow(self.service_plugin, context._plugin_context, identifier)


class L2Gateway(L2gwDriver):
    """Accepts any device and interface names."""
