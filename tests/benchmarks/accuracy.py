"""The published experiments, and accuracy on unseen blocks, beside scikit-learn on the same splits.

python -m tests.benchmarks.accuracy DATA [published] [unseen] [unknown] [mislabelled] [slabs] [suggest] [company]
"""

import sys
from pathlib import Path

from tests.benchmarks import augmentation, published, unseen

PARTS = {
    "published": published.run,
    "unseen": unseen.blocks_table,
    "unknown": unseen.unknown_table,
    "mislabelled": unseen.mislabelled_table,
    "slabs": unseen.slabs_table,
    "suggest": unseen.suggest_table,
    "company": augmentation.run,
}

if __name__ == "__main__":
    for part in sys.argv[2:] or PARTS:
        PARTS[part](Path(sys.argv[1]))
