"""From a CSV file to a saved model and a report, as `topyro fit` and `topyro report` do it.

It writes docstrings.csv, docstrings.topyro and docstrings.html in the current folder.
"""

import pandas as pd
from sklearn.model_selection import train_test_split

import topyro
from topyro import datasets, interpret

# A stand-in for your own file.
corpus = datasets.load_scipy_docstrings()
pd.DataFrame({"body": corpus.texts, "group": corpus.labels}).to_csv("docstrings.csv", index=False)

documents = topyro.read_documents("docstrings.csv", text="body", label="group")
train_texts, test_texts, train_labels, test_labels = train_test_split(
    documents.texts, documents.labels, stratify=documents.labels, random_state=0
)

model = topyro.TextModel(topyro.LogisticLDA(n_components=20, random_state=0))
model.fit(train_texts, train_labels)
model.held_out_ = interpret.evaluate(model, train_texts, train_labels, test_texts, test_labels)
print(f"Held-out accuracy: {model.held_out_.accuracy:.3f}")
model.save("docstrings.topyro")

# The file carries the vocabulary, the tokeniser and the held-out score.
loaded = topyro.load("docstrings.topyro")
print(interpret.write_report(loaded, documents.texts, documents.labels, "docstrings.html"))
