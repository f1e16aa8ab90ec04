import copy

import pytest

torch = pytest.importorskip("torch")


@pytest.mark.parametrize(
    ("size", "stride", "shape"), [(5, 1, (6, 9)), (7, 1, (2, 3)), (5, 2, (8, 7)), (3, 2, (5, 6))]
)
def test_the_quick_gradient_is_pytorchs(size, stride, shape):
    from saliency_ros.training.depthwise import quicken

    torch.manual_seed(0)
    plain = torch.nn.Conv2d(6, 6, size, stride, size // 2, groups=6, bias=False)
    quick, images = copy.deepcopy(plain), torch.randn(3, 6, *shape, requires_grad=True)
    quicken(quick)
    assert type(quick) is not type(plain)
    ours, theirs = (
        torch.autograd.grad(layer(images).sin().sum(), [images, layer.weight])
        for layer in (quick, plain)
    )
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=1e-4)
