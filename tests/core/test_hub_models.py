import numpy as np

from memory_adapters.engine.embedding.encoders import open_encoder
from memory_adapters.engine.embedding.model_files import MULTILINGUAL_MODEL

# From sentence-transformers 6.3.0 in float32: each vector's first numbers, and its cosine to the
# first text's.
REFERENCE = {
    "what's my dog's name?": ([-0.0358, -0.0555, 0.0426, -0.0138], 1),
    "tengo un perro que se llama Bruno": ([-0.0384, -0.0581, 0.0431, -0.0070], 0.869),
    "Ich bin allergisch gegen Erdnüsse.": ([-0.0348, -0.0519, 0.0132, 0.0077], 0.746),
    "来週の火曜日に歯医者の予約があります": ([-0.0208, -0.0154, 0.0719, -0.0006], 0.763),
    "Я живу в Тарту уже пять лет": ([-0.0331, -0.0421, 0.0034, -0.0270], 0.750),
}


def test_the_multilingual_model_agrees_with_the_reference_implementation():
    encoder = open_encoder("multilingual")
    vectors = encoder.encode(list(REFERENCE))
    starts, cosines = zip(*REFERENCE.values(), strict=True)
    assert (encoder.name, vectors.shape, vectors.dtype) == (MULTILINGUAL_MODEL, (5, 384), "float32")
    np.testing.assert_allclose(vectors[:, :4], starts, atol=0.008)
    np.testing.assert_allclose(vectors @ vectors[0], cosines, atol=0.01)
