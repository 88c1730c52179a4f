"""Sidorov et al., Table 1: each corpus's duration, class count and speaker count."""

import pandas as pd
from common import load_corpora, make_parser, save_table

from evofeat.data.audio import read_audio

args = make_parser(__doc__).parse_args()

rows = {}
for corpus in load_corpora(args):
    durations = pd.Series(
        len(samples) / rate for samples, rate in map(read_audio, corpus.recordings)
    )
    rows[corpus.name] = {
        "recordings": len(corpus),
        "minutes": durations.sum() / 60,
        "mean (s)": durations.mean(),
        "SD (s)": durations.std(),
        **corpus.labels.filter([args.target, "speaker", "gender"]).nunique(),
    }
save_table(args, pd.DataFrame.from_dict(rows, orient="index"), "spea_table1", digits=2)
