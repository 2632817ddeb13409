"""How hard the sweeps push: the ridge, the momentum, the multiplier's step and the precision."""

import numpy as np

RIDGE_FACTOR = 0.7
_BALANCE = (0.001, 0.02)  # The range for the primal infeasibility over the dual's tilt.
_WAIT = 5  # Each reversal of the ridge makes its later changes so many sweeps rarer.
_MOMENTUM = 0.8
_FREE_MOMENTUM = 0.95  # With the ridge at the penalty, no multiplier can swing against it.
_TIE = 1.5
_SINGLE_NOISE = 3e-7  # What float32 leaves in a residual, for values of unit size.


class Pace:
    """The state of these choices through one run."""

    def __init__(self, ridge: float, scale: float) -> None:
        self.ridge = ridge
        self.dtype: type[np.floating] = np.float32
        self._scale = scale
        self._age = 0
        self._direction = self._wait = self._hold = 0

    def momentum(self, penalty: float) -> float:
        """Nesterov's sequence since the last restart, with a cap."""
        cap = _MOMENTUM if self.ridge > penalty else _FREE_MOMENTUM
        return min(self._age / (self._age + 3), cap)

    def multiplier_step(self, momentum: float) -> float:
        """A multiplier that outruns the momentum's damping sets small components swinging."""
        return min(1.0, _TIE * (1 - momentum))

    def note_descent(self, descended: bool) -> None:
        """Restart the momentum after a sweep that went uphill."""
        self._age = self._age + 1 if descended else 0

    def balance(self, violation: float, tilt: float, penalty: float, growing: bool) -> None:
        """Move the ridge to keep the relative primal `violation` in step with the dual's `tilt`.

        A lower ridge would overfit while the rank is still `growing`.
        """
        direction = 0
        if violation > _BALANCE[1] * tilt and not growing:
            direction = -1
        elif violation < _BALANCE[0] * tilt and self.ridge > penalty:
            direction = 1
        self._hold -= 1
        if direction and self._hold <= 0:
            # A ridge that follows every swing feeds it.
            self._wait += _WAIT * (direction == -self._direction)
            self._direction, self._hold = direction, self._wait
            self.ridge /= RIDGE_FACTOR**direction

    def resolve(self, size: float) -> None:
        """Change to float64 for good when changes of this `size` in a residual matter."""
        if size < _SINGLE_NOISE or self.ridge < 1e-4 * self._scale:
            self.dtype = np.float64
