"""Lab Streaming Layer, kept to this machine unless the user asks for the lab's network."""

import configparser
import io
import os
import re
from contextlib import suppress
from functools import cache
from ipaddress import ip_address
from pathlib import Path
from typing import Any

import numpy as np

from affectkit.errors import InputError, require
from affectkit.io.files import read_text
from affectkit.io.xdf import Stream

LOOPBACK = "127.0.0.1"
THIS_MACHINE = {
    "ports": {"IPv6": "disable"},
    "multicast": {
        "ResolveScope": "machine",
        "ListenAddress": LOOPBACK,
        "AddressesOverride": f"{{{LOOPBACK}}}",
    },
    # A query that is no multicast reaches one outlet only, so each outlet's own port is asked.
    "lab": {"KnownPeers": f"{{{LOOPBACK}}}"},
}
# Where liblsl itself looks, after LSLAPICFG.
CONFIG_FILES = ("lsl_api.cfg", "~/lsl_api/lsl_api.cfg", "/etc/lsl_api/lsl_api.cfg")
FATAL_ONLY = "-3"
OWN_OPTIONS = "affectkit_options"

_scopes: set[bool] = set()


def open_lsl(network: bool) -> Any:
    """The module `mne_lsl.lsl`. liblsl reads its settings once, so a process has one scope."""
    if _scopes - {network}:
        raise InputError("LSL is already set up with the other --network. Restart Python.")
    lsl = _configured(network)
    _scopes.add(network)
    return lsl


@cache
def _configured(network: bool) -> Any:
    lsl = require("mne_lsl.lsl", "live")
    lsl.set_config_content(lsl_settings(network))
    return lsl


def lsl_settings(network: bool) -> str:
    """The user's own lsl_api.cfg, with its ports and session; less its reach, without `network`."""
    settings = configparser.ConfigParser(interpolation=None, strict=False)
    settings.optionxform = str  # type: ignore[method-assign, assignment]
    settings.read_dict({"log": {"level": FATAL_ONLY}})
    named = filter(None, (os.environ.get("LSLAPICFG"), *CONFIG_FILES))
    if path := next(filter(Path.is_file, (Path(name).expanduser() for name in named)), None):
        try:
            # To liblsl an indented line is a key of its own, not a value's continuation.
            settings.read_file(map(str.strip, read_text(path).splitlines()), str(path))
        except configparser.Error as error:
            raise InputError(f"{path} cannot be read as LSL settings: {error}") from error
    if not network:
        settings.read_dict(THIS_MACHINE)
    settings.write(text := io.StringIO())
    return text.getvalue()


class Outlet:
    """A stream that we send. `own_options` tell `live` how to read it back, as JSON."""

    def __init__(self, stream: Stream, network: bool, own_options: str = "") -> None:
        lsl = open_lsl(network)
        count = len(stream.labels)
        info = lsl.StreamInfo(
            stream.name, stream.kind, count, stream.rate_hz, "float32", stream.name
        )
        info.set_channel_names(stream.labels)
        info.set_channel_units(stream.units)
        info.set_channel_types(stream.channel_kinds)
        if own_options:
            info.desc.append_child_value(OWN_OPTIONS, own_options)
        self._outlet = lsl.StreamOutlet(info)
        ports = re.findall(r"<v[46]data_port>(\d+)", self._outlet.get_sinfo().as_xml)
        self._private_ports = set() if network else set(map(int, ports))
        self._checked: set[str] = set()

    @property
    def is_read(self) -> bool:
        return self._outlet.has_consumers

    def push(self, times_s: np.ndarray, values: np.ndarray) -> None:
        if not len(times_s) or not self.is_read:
            return
        # Linux takes milliseconds to list connections, but shows at once that none is new.
        files = _open_files()
        if self._private_ports and (not files or files != self._checked):
            _refuse_other_machines(self._private_ports)
            self._checked = files
        if len(times_s) == 1:
            self._outlet.push_sample(np.array(values[0], np.float32), float(times_s[0]))
        else:
            self._outlet.push_chunk(np.array(values, np.float32), times_s)

    def close(self) -> None:
        del self._outlet


def _open_files() -> set[str]:
    """This process's files and sockets; empty on systems that do not list them."""
    files = set()
    with suppress(OSError), os.scandir("/proc/self/fd") as links:
        for link in links:
            with suppress(OSError):
                files.add(os.readlink(link))  # noqa: PTH115 (paths would triple the time)
    return files


def _refuse_other_machines(ports: set[int]) -> None:
    """liblsl listens on every interface, whatever its settings; so look at who has connected."""
    for link in require("psutil", "live").Process().net_connections("tcp"):
        if link.raddr and link.laddr.port in ports:
            reader = link.raddr.ip
            if reader != link.laddr.ip and not ip_address(reader).is_loopback:
                raise InputError(
                    f"The machine {reader} connected to the stream, so it was stopped. To share "
                    "streams with the lab's network, give --network."
                )


def describe(info: Any) -> Stream:
    """A stream's description, as an XDF file would give it, with no samples yet."""
    count = info.n_channels
    fields = info.get_channel_names(), info.get_channel_units(), info.get_channel_types()
    labels, units, kinds = (
        tuple(text or "" for text in texts) if texts and len(texts) == count else ("",) * count
        for texts in fields
    )
    numbered = tuple(label or str(number) for number, label in enumerate(labels, start=1))
    nothing = np.empty(0), np.empty((0, count))
    return Stream(info.name, info.stype, numbered, units, kinds, info.sfreq, *nothing)
