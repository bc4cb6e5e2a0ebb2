import shutil

import pytest

from foundry_gh.core.errors import FoundryError
from foundry_gh.sandbox.wrap import check_sandbox
from tests.sandbox.test_sandbox import needs_bwrap, put, settings_for


@needs_bwrap
def test_the_self_test_catches_a_sandbox_that_is_missing_or_has_stopped_holding(tmp_path):
    home = tmp_path
    (home / "bin").mkdir()
    settings = settings_for(home, PATH=str(home / "bin"))
    with pytest.raises(FoundryError, match=r"apt install bubblewrap.*SANDBOX=off"):
        check_sandbox(settings)

    put(home / "bin/bwrap", f'#!/bin/sh\nexec {shutil.which("bwrap")} "$@"')
    check_sandbox(settings)

    put(home / "bin/bwrap", '#!/bin/sh\nwhile [ "$1" != -- ]; do shift; done; shift; exec "$@"')
    with pytest.raises(FoundryError, match="a hidden file could be read"):
        check_sandbox(settings)

    put(home / "bin/bwrap", '#!/bin/sh\necho "bwrap: setting up uid map: Permission denied" >&2; exit 1')
    with pytest.raises(FoundryError, match=r"Permission denied\. .*namespace.*SANDBOX=off"):
        check_sandbox(settings)
