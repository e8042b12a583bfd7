"""LSL settings for tests and benchmarks: loopback only, on ports and a session of their own."""

import uuid

SETTINGS = """\
[ports]
IPv6 = disable
MulticastPort = 17571
BasePort = 17572
PortRange = 64
[multicast]
ResolveScope = machine
ListenAddress = 127.0.0.1
AddressesOverride = {127.0.0.1}
[lab]
KnownPeers = {127.0.0.1}
"""


def write_lsl_settings(folder):
    """Return the path for LSLAPICFG, which must be set before LSL is first used."""
    path = folder / "lsl_api.cfg"
    path.write_text(f"{SETTINGS}SessionID = {uuid.uuid4().hex}\n")
    return str(path)
