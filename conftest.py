"""Set up the namespace and working directory of the doctests."""

import numpy as np
import pytest

import botsieve as bs


@pytest.fixture(autouse=True)
def _set_up_doctest(request, doctest_namespace, monkeypatch):
    if isinstance(request.node, pytest.DoctestItem):
        doctest_namespace.update(bs=bs, np=np)
        monkeypatch.chdir(request.getfixturevalue("tmp_path"))
