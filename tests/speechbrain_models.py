"""Tiny SpeechBrain models with random weights."""

import torch

HYPERPARAMS = """
pretrained_path: speechbrain/a-hub-id-that-must-not-be-fetched
compute_features: !new:speechbrain.lobes.features.Fbank
    n_mels: 24
mean_var_norm: !new:speechbrain.processing.features.InputNormalization
    norm_type: sentence
    std_norm: False
embedding_model: !new:speechbrain.lobes.models.{network}
modules:
    compute_features: !ref <compute_features>
    mean_var_norm: !ref <mean_var_norm>
    embedding_model: !ref <embedding_model>
pretrainer: !new:speechbrain.utils.parameter_transfer.Pretrainer
    loadables:
        embedding_model: !ref <embedding_model>
    paths:
        embedding_model: !ref <pretrained_path>/embedding_model.ckpt
"""
NETWORKS = {
    "xvector": "Xvector.Xvector {in_channels: 24, tdnn_channels: [16, 16, 16, 16, 32]}",
    "ecapa": "ECAPA_TDNN.ECAPA_TDNN {input_size: 24, channels: [16, 16, 16, 16, 48]}",
    "resnet": "ResNet.ResNet {input_size: 24, channels: [4, 4, 8, 8], lin_neurons: 8}",
}


def speechbrain_folder(folder, renamed=lambda key: key):
    from hyperpyyaml import load_hyperpyyaml

    (folder / "hyperparams.yaml").write_text(text := HYPERPARAMS.format(network=NETWORKS["ecapa"]))
    weights = load_hyperpyyaml(text)["embedding_model"].state_dict()
    torch.save({renamed(k): v for k, v in weights.items()}, folder / "embedding_model.ckpt")
    return f"speechbrain:{folder}"
