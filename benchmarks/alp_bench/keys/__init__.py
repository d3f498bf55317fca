"""Digests of code, files and objects, which decide whether a stored episode may be reused."""

from alp_bench.keys.objects import object_digest
from alp_bench.keys.sources import code_digest, digest, file_digest, is_own, local_imports

__all__ = ["code_digest", "digest", "file_digest", "is_own", "local_imports", "object_digest"]
