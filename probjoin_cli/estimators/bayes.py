from probjoin_cli.estimators.base import LogLinear


class Bayes(LogLinear):
    """Naive Bayes with small cells shrunk. On a surname and a ZIP table this is BISG.

    score = softmax(log base rate + sum of the tables' evidence)
    """

    textbook = True
    takes_means = True
