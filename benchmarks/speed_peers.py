"""What users of other tools would run: each from CSV files to a Parquet file. speed.py starts it."""

import json
import sys

import numpy as np
import pandas as pd


def read(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def vectoriser(terms):
    from sklearn.feature_extraction.text import TfidfVectorizer

    kind = {"analyzer": "char_wb", "ngram_range": (3, 3)} if terms == "chars" else {"token_pattern": r"\w+"}
    return TfidfVectorizer(dtype=np.float32, sublinear_tf=True, **kind)


def multiply(asking, indexed, top, threshold, threads, library, chunk_cols=None):
    """`indexed` has a column for each text."""
    tuning = {"chunk_cols": chunk_cols} if chunk_cols else {}
    return __import__(library).sp_matmul_topn(
        asking, indexed, top, threshold=threshold, sort=True, n_threads=threads, **tuning
    )


def join(left, right, output, columns, terms, top, threshold, threads, library, chunk_cols=None):
    is_self_join = left == right
    right = read(right)
    left = right if is_self_join else read(left)
    weights = vectoriser(terms)
    indexed = weights.fit_transform(right["name"])
    asking = indexed if is_self_join else weights.transform(left["name"])
    pairs = multiply(
        asking, indexed.T.tocsr(), top + is_self_join, threshold, threads, library, chunk_cols
    ).tocoo()
    kept = pairs.row != pairs.col if is_self_join else slice(None)
    sides = (
        left[columns].take(pairs.row[kept]).add_prefix("left_"),
        right[columns].take(pairs.col[kept]).add_prefix("right_"),
    )
    found = pd.concat([side.reset_index(drop=True) for side in sides], axis=1)
    found.assign(score=pairs.data[kept]).to_parquet(output)


def group(left, output, top, threshold, threads, **_):
    import string_grouper

    names = read(left)
    string_grouper.match_strings(
        names["name"],
        master_id=names["id"],
        min_similarity=threshold,
        max_n_matches=top + 1,
        number_of_processes=threads,
    ).to_parquet(output)


if __name__ == "__main__":
    {"join": join, "group": group}[sys.argv[1]](**json.loads(sys.argv[2]))
