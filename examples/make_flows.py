"""Generate conn.log.gz: one day at a simulated company of 300, with a worm on four workstations.

The vulnerability scanner, 10.0.0.24, is benign. Run `PYTHONPATH=benches python
examples/make_flows.py`.
"""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from company import Company, write_zeek

company = Company(300)
bots, worm_flows = company.generate_worm(bot_count=4, target_count=280, outcome="dead")
_, answered_flows = company.generate_worm(bot_count=4, target_count=5)
# The sensor does not see the resolvers' own queries.
benign_flows = company.generate_flows(load_factor=0.5).filter(
    ~pc.field("src").isin(company.resolvers)
)
write_zeek(
    pa.concat_tables([benign_flows, worm_flows, answered_flows]).sort_by("time"),
    Path(__file__).with_name("conn.log.gz"),
)
print("bots:", *bots)
