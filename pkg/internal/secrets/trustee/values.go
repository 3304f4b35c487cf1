package trustee

import (
	"cmp"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// SNPLevel is the version of each part of a host's firmware. A firmware update changes it.
type SNPLevel struct{ Bootloader, TEE, SNP, Microcode int }

// ParseSNPLevel reads bootloader=N,tee=N,snp=N,microcode=N.
func ParseSNPLevel(text string) (level SNPLevel, err error) {
	names := []string{"bootloader", "tee", "snp", "microcode"}
	values, err := keyValues(text, names...)
	if err != nil {
		return level, err
	}
	for i, into := range []*int{&level.Bootloader, &level.TEE, &level.SNP, &level.Microcode} {
		*into, err = strconv.Atoi(values[names[i]])
		if err != nil || *into < 0 || *into > 255 {
			return level, fmt.Errorf("%s is %.20q: give a decimal number from 0 to 255", names[i], values[names[i]])
		}
	}
	return level, nil
}

// TDXValues are, in hex, those of a guest that its owner trusts.
type TDXValues struct{ MRTD, RTMR1, RTMR2, XFAM string }

// ParseTDXValues reads mr_td=HEX,rtmr_1=HEX,rtmr_2=HEX,xfam=HEX.
func ParseTDXValues(text string) (tdx TDXValues, err error) {
	names, sizes := []string{"mr_td", "rtmr_1", "rtmr_2", "xfam"}, []int{48, 48, 48, xfamSize}
	values, err := keyValues(text, names...)
	if err != nil {
		return tdx, err
	}
	for i, into := range []*string{&tdx.MRTD, &tdx.RTMR1, &tdx.RTMR2, &tdx.XFAM} {
		if *into, err = parseHex(values[names[i]], sizes[i]); err != nil {
			return tdx, fmt.Errorf("%s %w", names[i], err)
		}
	}
	return tdx, nil
}

const xfamSize = 8

// ParseXFAM reads the set of processor features that a TDX guest has.
func ParseXFAM(text string) (string, error) { return parseHex(text, xfamSize) }

// parseHex returns lower case, because Trustee compares text and writes hex so.
func parseHex(text string, size int) (string, error) {
	if decoded, err := hex.DecodeString(text); err != nil || len(decoded) != size {
		return "", fmt.Errorf("must be %d hex digits with no 0x, as Trustee logs it", 2*size)
	}
	return strings.ToLower(text), nil
}

// FilesValue is a reference value that no policy reads. It lists the trust files that were last pushed, in the format 1.
const FilesValue = "ccruntime_trust_files_1"

// referenceValues are by the names that Trustee's default attestation policy asks for. Each is a list or a number.
func (t Trust) referenceValues() map[string]json.RawMessage {
	values := map[string]json.RawMessage{}
	if len(t.Files) > 0 {
		values[FilesValue] = encode(t.Files)
	}
	if t.Trial {
		// Every sample attester reports these.
		values["launch_digest"], values["svn"] = encode([]string{"abcde"}), encode([]string{"1"})
		values["major_version"], values["minimum_minor_version"] = encode(1), encode(4)
	}
	if len(t.SNPDigests) > 0 {
		values["snp_launch_measurement"] = setOf(t.SNPDigests, func(digest string) string { return digest })
		values["snp_bootloader"] = setOf(t.SNPLevels, func(l SNPLevel) int { return l.Bootloader })
		values["snp_tee_svn"] = setOf(t.SNPLevels, func(l SNPLevel) int { return l.TEE })
		values["snp_snp_svn"] = setOf(t.SNPLevels, func(l SNPLevel) int { return l.SNP })
		values["snp_microcode"] = setOf(t.SNPLevels, func(l SNPLevel) int { return l.Microcode })
	}
	if len(t.TDX) > 0 {
		values["mr_td"] = setOf(t.TDX, func(v TDXValues) string { return v.MRTD })
		values["rtmr_1"] = setOf(t.TDX, func(v TDXValues) string { return v.RTMR1 })
		values["rtmr_2"] = setOf(t.TDX, func(v TDXValues) string { return v.RTMR2 })
		values["xfam"] = setOf(t.TDX, func(v TDXValues) string { return v.XFAM })
	}
	return values
}

func setOf[Item any, Value cmp.Ordered](items []Item, pick func(Item) Value) json.RawMessage {
	values := make([]Value, len(items))
	for i, item := range items {
		values[i] = pick(item)
	}
	slices.Sort(values)
	return encode(slices.Compact(values))
}

func encode[T any](value T) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("Trustee's formats hold only strings, numbers and lists: %v", err))
	}
	return data
}
