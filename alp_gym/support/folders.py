"""Where downloads and other things that can be made again are kept."""

import os
from pathlib import Path

CACHE_VARIABLE = "ALP_GYM_CACHE"


def cache_folder() -> Path:
    import pooch

    return Path(os.environ.get(CACHE_VARIABLE) or pooch.os_cache("alp-gym")).expanduser()
