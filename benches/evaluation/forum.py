"""A simulated question-and-answer site: sparse, bursty, and with many new users."""

import numpy as np
import pyarrow as pa

TOPIC_COUNT = 60


def simulate_forum(user_count: int = 40_000, post_count: int = 150_000, seed: int = 0) -> pa.Table:
    """Return a row for each answer: its author `src`, the question's author `dst`, and `time`."""
    rng = np.random.default_rng(seed)
    join_times, lifetimes = rng.random(user_count) ** 0.6, rng.lognormal(-3.5, 1.8, user_count)
    topics = rng.integers(TOPIC_COUNT, size=user_count)

    def sample_posts(activity, count):
        """Return the authors and times of the posts that fall in the period [0, 1)."""
        weights = activity * lifetimes**0.3
        authors = rng.choice(user_count, count, p=weights / weights.sum())
        times = join_times[authors] + rng.exponential(lifetimes[authors])
        return authors[times < 1], times[times < 1]

    askers, question_times = sample_posts(rng.lognormal(0, 1, user_count), post_count)
    answerers, answer_times = sample_posts(rng.pareto(1, user_count).clip(max=1500), 2 * post_count)

    def sample_recent_askers(question_keys, answer_keys, max_offset):
        """Return the author of one of the questions that sort just before each answer."""
        order = np.argsort(question_keys)
        offsets = rng.integers(1, max_offset, len(answer_keys))
        indices = question_keys[order].searchsorted(answer_keys) - offsets
        return askers[order[indices.clip(0)]]

    same_topic_askers = sample_recent_askers(
        topics[askers] + question_times, topics[answerers] + answer_times, 8
    )
    is_same_topic = rng.random(len(answer_times)) < 0.5
    any_topic_askers = sample_recent_askers(question_times, answer_times, 100)
    targets = np.where(is_same_topic, same_topic_askers, any_topic_askers)
    times = (1e9 + answer_times * 1e8).astype(int)
    return pa.table({"src": answerers, "dst": targets, "time": times})
