import torch

import robustbench_spk


class LongTermSpectrum(torch.nn.Module):
    def forward(self, waveforms: torch.Tensor) -> torch.Tensor:  # (clips, samples) at 16 kHz
        window = torch.hann_window(256, device=waveforms.device)
        frames = torch.stft(waveforms, 256, window=window, return_complex=True)
        levels = frames.abs().add(1e-5).log().mean(2)
        return levels - levels.mean(1, keepdim=True)


run = robustbench_spk.evaluate(data="demo:test", model=LongTermSpectrum(), stress="noise:pink@20,0")
print(run.metrics[["condition", "eer_pct", "eer_low_pct", "eer_high_pct"]])
