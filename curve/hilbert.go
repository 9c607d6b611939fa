package curve

// A pose says how the Hilbert curve lies in a tile, as a set of these two mirrorings.
const (
	swapped  = 1 // x and y change places
	inverted = 2 // both run backwards
)

const (
	strideLevels = 5 // levels for each table look-up: six of them follow the top level
	strideMask   = 1<<strideLevels - 1
	digitsBits   = 2 * strideLevels
	digitsMask   = 1<<digitsBits - 1
)

// strides maps a pose and five bits each of x and y to the next pose and ten bits of position.
// The pose has the same place in index and entry.
var strides = func() (table [4 << digitsBits]uint16) {
	for i := range uint32(len(table)) {
		pose, digits := i>>digitsBits, uint32(0)
		for level := strideLevels - 1; level >= 0; level-- {
			var digit uint32
			digit, pose = descend(pose, i>>(strideLevels+level)&1, i>>level&1)
			digits = digits<<2 | digit
		}
		table[i] = uint16(pose<<digitsBits | digits)
	}
	return table
}()

// descend returns the rank and the pose of the quarter that one bit each of x and y picks.
func descend(pose, x, y uint32) (digit, next uint32) {
	mirror := (x^y)&pose&swapped ^ pose>>1
	x, y = x^mirror, y^mirror
	turns := [4]uint32{swapped, 0, 0, swapped | inverted}
	digit = x<<1 | (x ^ y)
	return digit, pose ^ turns[digit&3]
}

func hilbert(x, y uint32) uint64 {
	digit, pose := descend(0, x>>(Bits-1), y>>(Bits-1))
	return finish(digit, pose, x, y)
}

// moore joins four Hilbert curves into a loop. The western two are turned to run north
// along the middle of the grid, and the eastern two to run south.
func moore(x, y uint32) uint64 {
	digit, _ := descend(0, x>>(Bits-1), y>>(Bits-1))
	east := -(x >> (Bits - 1))
	return finish(digit, 0, y^east, x^^east)
}

// finish appends the digits of all levels below the top one.
func finish(top, pose, x, y uint32) uint64 {
	position, entry := uint64(top), pose<<digitsBits
	for shift := Bits - 1 - strideLevels; shift >= 0; shift -= strideLevels {
		cell := x>>shift&strideMask<<strideLevels | y>>shift&strideMask
		entry = uint32(strides[entry&(3<<digitsBits)|cell])
		position = position<<digitsBits | uint64(entry&digitsMask)
	}
	return position
}
