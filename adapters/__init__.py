"""The chat platforms, behind one small protocol. Knows nothing of memory or models."""

from adapters.compat import install as _install_old_names

_install_old_names()
