"""The private places that Windows adds to a Linux under WSL."""

from pathlib import Path

import psutil

# Docker Desktop's sockets, and the desktop's display and sound.
_SHARED_WITH_WINDOWS = ("/mnt/wsl", "/mnt/wslg")


def windows_places() -> list[Path]:
    """List the users' folder of each Windows drive, wherever it is mounted, and the folders of Windows' sockets."""
    mounts = psutil.disk_partitions(all=True)
    # WSL 2 mounts a drive as 9p, and names drvfs only in the options.
    drives = [each.mountpoint for each in mounts if "drvfs" in each.fstype + each.opts + each.device]
    return [Path(drive, "Users") for drive in (*drives, "/mnt/c")] + [Path(name) for name in _SHARED_WITH_WINDOWS]
