"""Did liberal and conservative blogs write about different things in 2008, and when?

    python examples/blog_study.py poliblog5k.jsonl.gz

The file has one post on each line, with its text, rating, day and blog: the poliblog5k sample of
Eisenstein and Xing (2010) that R's stm ships.
"""

import sys

import pandas as pd
from matplotlib import pyplot

import topyro
from topyro import interpret

posts = pd.read_json(sys.argv[1], lines=True)

# Six blogs are too few to set some aside. Plain LDA sees no rating, so every post can count.
model = topyro.TextModel(topyro.LDA(20, random_state=0)).fit(posts["text"])

# A rating belongs to a blog, not to a post, so the evidence on it is six blogs.
given = model, posts["text"], posts
formula = "rating + bs(day, df=8)"
by_blog = interpret.effects(*given, formula, groups=posts["blog"], n_words=4)
by_post = interpret.effects(*given, formula)
term = "rating[T.Liberal]"
for unit, table in (("posts", by_post), ("blogs", by_blog)):
    rows = table[table["term"] == term]
    print(
        f"With {unit} as the units, {(rows['p_value'] < 0.05).sum()} of {len(rows)} intervals for "
        f"the rating exclude 0, and {(rows['p_adjusted'] < 0.05).sum()} survive the adjustment."
    )
print(by_blog[by_blog["term"] == term].nsmallest(5, "p_value").round(3).to_string(index=False))

moving = by_blog[by_blog["term"] == "bs(day, df=8)"].nsmallest(2, "p_value")["topic"]
figure, (left, right) = pyplot.subplots(1, 2, figsize=(13, 5), layout="constrained")
interpret.plot_effects(by_blog, term, ax=left)
interpret.plot_trend(*given, formula, over="day", topics=moving, groups=posts["blog"], ax=right)
figure.savefig("blog-study.png")
