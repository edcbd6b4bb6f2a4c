"""Tests of what only a site has. `scripts/test lustre` and `scripts/test rdma` run them."""
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
