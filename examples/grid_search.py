"""Put LogisticLDA in a scikit-learn Pipeline, and choose its settings by cross-validation."""

from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import Pipeline

from topyro import LogisticLDA, datasets, interpret

corpus = datasets.load_scipy_docstrings()
train_texts, test_texts, train_labels, test_labels = train_test_split(
    corpus.texts, corpus.labels, stratify=corpus.labels, random_state=0
)

pipeline = Pipeline(
    [
        ("counts", CountVectorizer(stop_words="english", min_df=3)),
        ("topics", LogisticLDA(n_components=20, random_state=0)),
    ]
)
search = GridSearchCV(pipeline, {"topics__topic_word_prior": [0.01, 0.1]}, cv=2)
search.fit(train_texts, train_labels)

accuracy = search.score(test_texts, test_labels)
print(f"Best settings: {search.best_params_}")
print(f"Test accuracy: {accuracy:.3f}")

best = search.best_estimator_
words = best["counts"].get_feature_names_out()
print(interpret.topic_table(best["topics"], n_words=5, vocabulary=words).to_string(index=False))
