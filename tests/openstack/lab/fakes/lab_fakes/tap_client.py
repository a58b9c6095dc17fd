"""Gives neutronclient the call with which Heat finds a tap flow's service. TaaS has dropped it."""

from neutronclient.common import extension


class ListTapServices(extension.ClientExtensionList):
    resource_plural = "tap_services"
    object_path = "/taas/tap_services"
