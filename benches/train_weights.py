"""Train the weights of the model's scatter score. Seeded; takes a few minutes.

A network with one hidden layer learns to separate null samples, whose neighbors are uniformly
random, from the benign vertices of sampled graphs. Its logit, corrected for the class ratio,
estimates the log-likelihood ratio.
"""

import json
import math
from pathlib import Path

import numpy as np
from scipy.special import expit

import botsieve as bs
from botsieve.detection.detectors.scatter import model_score
from botsieve.detection.detectors.scatter.model_score import ModelScorer, sample_training_degrees
from botsieve.measures.neighborhoods import Neighborhoods
from botsieve.measures.triangles import LocalTriangles

MODEL_COUNT = 2400
VERTICES_PER_MODEL = 20_000
VERTICES_PER_NULL_SAMPLE = 100
# Upweighting benign vertices concentrates the fit in the tail, where the thresholds are.
BENIGN_WEIGHT = 8
HIDDEN_UNIT_COUNT = 48


def sample_random_model(rng):
    def sample_log_uniform(low, high):
        return math.exp(rng.uniform(math.log(low), math.log(high)))

    d = int(rng.choice([1, 2, 2, 2, 3, 3, 4, 4, 5, 6, 7, 8, 9, 10, 11, 12, 14, 16]))
    n = round(sample_log_uniform(100, 200_000 if d <= 6 else 50_000))
    degree = sample_log_uniform(4, 16) if rng.random() < 0.6 else sample_log_uniform(1.5, 100)
    return bs.Model(n, d, mean_degree=min(degree, n / 6))


def generate_examples(model, rng):
    """Yield the benign vertices' features and weights, and the null samples' features."""
    for _ in range(min(math.ceil(VERTICES_PER_MODEL / model.n), 12)):
        graph = model.sample(rng=rng).graph
        scorer = ModelScorer(LocalTriangles(graph))
        benign = scorer.find_candidates()
        # Low-degree vertices are numerous and easy to classify, so subsample and reweight them.
        keep_probabilities = np.minimum(graph.degrees[benign] / min(model.mean_degree, 7), 1) ** 3
        is_kept = rng.random(len(benign)) < keep_probabilities
        null_sample_count = rng.poisson(model.n / VERTICES_PER_NULL_SAMPLE)
        degrees = sample_training_degrees(model.mean_degree, model.n, null_sample_count, rng)
        null_samples = Neighborhoods.sample_uniform(graph, degrees, int(rng.integers(2**63)))
        benign_features = scorer.compute_features(
            Neighborhoods.from_vertices(graph, benign[is_kept])
        )
        yield (
            benign_features,
            BENIGN_WEIGHT / keep_probabilities[is_kept],
            scorer.compute_features(null_samples),
        )


def run_forward_pass(parameters, features):
    activations = np.maximum(features @ parameters[0].T + parameters[1], 0)
    return activations, activations @ parameters[2] + parameters[3]


def train_network(parameters, features, is_bot, weights, step_count, rng):
    """Run Adam on the weighted logistic loss, with a learning rate that decays to zero."""
    means, squares = ([np.zeros_like(part) for part in parameters] for _ in range(2))
    for step in range(1, step_count + 1):
        batch = rng.integers(len(features), size=2048)
        activations, logits = run_forward_pass(parameters, features[batch])
        logit_gradients = weights[batch] * (expit(logits) - is_bot[batch]) / len(batch)
        hidden_gradients = np.outer(logit_gradients, parameters[2]) * (activations > 0)
        gradients = (
            hidden_gradients.T @ features[batch],
            hidden_gradients.sum(axis=0),
            logit_gradients @ activations,
            logit_gradients.sum(),
        )
        learning_rate = 0.01 * min(step / 200, 1 - step / step_count)
        for part, mean, square, gradient in zip(parameters, means, squares, gradients, strict=True):
            gradient = (
                gradient + (part.size > HIDDEN_UNIT_COUNT or part is parameters[2]) * 1e-5 * part
            )
            mean += 0.1 * (gradient - mean)
            square += 0.002 * (gradient**2 - square)
            part -= learning_rate * mean / (np.sqrt(square / (1 - 0.998**step)) + 1e-9)


def main():
    rng = np.random.default_rng(0)
    examples = [
        example
        for _ in range(MODEL_COUNT)
        for example in generate_examples(sample_random_model(rng), rng)
    ]
    benign, weights, null_samples = (np.concatenate(part) for part in zip(*examples, strict=True))
    features = np.concatenate([benign, null_samples])
    is_bot = np.arange(len(features)) >= len(benign)
    weights = np.append(weights, np.ones(len(null_samples)))
    center, scale = features.mean(axis=0), features.std(axis=0)
    features = (features - center) / scale

    feature_count = features.shape[1]
    parameters = [
        rng.normal(0, feature_count**-0.5, (HIDDEN_UNIT_COUNT, feature_count)),
        np.zeros(HIDDEN_UNIT_COUNT),
    ]
    parameters += [rng.normal(0, 0.1, HIDDEN_UNIT_COUNT), np.zeros(1)]
    train_network(parameters, features, is_bot, weights / weights.mean(), 3000, rng)
    for step_count in (10_000, 40_000):
        # Importance sampling: oversample the examples with large gradients, and reweight them.
        logits = np.concatenate(
            [run_forward_pass(parameters, part)[1] for part in np.array_split(features, 100)]
        )
        keep_probabilities = np.clip(weights * np.abs(expit(logits) - is_bot), 0.02, 1)
        is_kept = rng.random(len(features)) < keep_probabilities
        train_network(
            parameters,
            features[is_kept],
            is_bot[is_kept],
            (weights / keep_probabilities)[is_kept] / 50,
            step_count,
            rng,
        )

    hidden = parameters[0] / scale
    stored = {"hidden": hidden, "bias": parameters[1] - hidden @ center, "output": parameters[2]}
    stored["offset"] = parameters[3][0] + math.log(VERTICES_PER_NULL_SAMPLE * BENIGN_WEIGHT)
    text = json.dumps({name: np.round(value, 5).tolist() for name, value in stored.items()})
    Path(model_score.__file__).with_name("weights.json").write_text(text + "\n")
    print(f"trained on {len(benign)} benign vertices and {len(null_samples)} null samples")


if __name__ == "__main__":
    main()
