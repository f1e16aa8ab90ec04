import cv2
import skimage.data


def photograph(name):
    """One of scikit-image's samples as BGR."""
    image = getattr(skimage.data, name)()
    image = image[0] if isinstance(image, tuple) else image
    code = cv2.COLOR_GRAY2BGR if image.ndim == 2 else cv2.COLOR_RGB2BGR
    return cv2.cvtColor(image, code)
