package vllm

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"
	"github.com/go-json-experiment/json"

	"github.com/loadline/loadline/internal/api"
	"github.com/loadline/loadline/loadcore"
)

// These datasets are random, with more in each request.
const (
	randomMM     = "random-mm"
	randomRerank = "random-rerank"
)

// mediaFlags say what a request holds beside one prompt.
type mediaFlags struct {
	RandomBatchSize int     `default:"1" help:"Inputs in a request for embeddings, or documents in one for a rerank."`
	QueryLen        int     `placeholder:"N" help:"Tokens of a rerank's query, out of the input length; by default half."`
	AudioSeconds    float64 `placeholder:"S" help:"Send a made-up clip of this length, with a chat prompt or to be transcribed."`
	MediaPath       string  `placeholder:"PATH" help:"A file or folder of images or audio, to send with prompts or to be transcribed."`

	Items      string `name:"random-mm-base-items-per-request" placeholder:"1" help:"Images in a request of random-mm, or files of --media-path."`
	RangeRatio string `name:"random-mm-num-mm-items-range-ratio" placeholder:"0" help:"Draw their number from n(1-r) to n(1+r)."`
	Limit      string `name:"random-mm-limit-mm-per-prompt" placeholder:"JSON" help:"The most in a request, such as {\"image\":3}."`
	Buckets    string `name:"random-mm-bucket-config" placeholder:"SIZES" help:"Image heights, widths and weights; by default {(256,256,1):0.5,(720,1280,1):0.5}."`

	batchGiven bool
}

// AfterApply tells a batch size of 1 from none, which leaves a stored workload as it is.
func (f *mediaFlags) AfterApply(parsed *kong.Context) error {
	f.batchGiven = slices.ContainsFunc(parsed.Path, func(step *kong.Path) bool { return step.Flag != nil && step.Flag.Name == "random-batch-size" })
	return nil
}

// defaultClip is the seconds of audio in a transcription for which none is given.
const defaultClip = 10

// ApplyRoute ends what Workload began, once the API is known.
func (f *WorkloadFlags) ApplyRoute(w *loadcore.Workload, route *api.API) (notes []string, err error) {
	w.API = route.Stored()
	if f.DatasetName == randomRerank && route != api.Rerank {
		return nil, errors.New("the random-rerank dataset needs --backend vllm-rerank")
	}
	notes, err = f.Media.apply(w, f.DatasetName == randomMM)
	if m := &w.Media; route == api.Transcription && m.Path == "" {
		m.AudioSeconds = cmp.Or(m.AudioSeconds, defaultClip)
	}
	if !route.Streams() && cmp.Or(f.OutputLen, f.Lengths.RandomOutputLen, f.Lengths.CustomOutputLen) != nil {
		notes = append(notes, "an output length has no effect on "+route.Path)
	}
	if route == api.Transcription && cmp.Or(f.InputLen, f.Lengths.RandomInputLen) != nil {
		notes = append(notes, "an input length has no effect on "+route.Path+"; see --audio-seconds")
	}
	return notes, err
}

func (f *mediaFlags) apply(w *loadcore.Workload, madeUp bool) (notes []string, err error) {
	if f.batchGiven && f.RandomBatchSize < 1 {
		return nil, fmt.Errorf("--random-batch-size is %d; it must be at least 1", f.RandomBatchSize)
	} else if f.batchGiven || f.RandomBatchSize > 1 {
		w.BatchSize = f.RandomBatchSize
	}
	m := &w.Media
	w.QueryLen, m.AudioSeconds, m.Path = cmp.Or(f.QueryLen, w.QueryLen), cmp.Or(f.AudioSeconds, m.AudioSeconds), cmp.Or(f.MediaPath, m.Path)
	if !madeUp && m.Path == "" && len(m.Sizes) == 0 {
		for _, flag := range [][2]string{
			{"base-items-per-request", f.Items}, {"num-mm-items-range-ratio", f.RangeRatio}, {"limit-mm-per-prompt", f.Limit}, {"bucket-config", f.Buckets},
		} {
			if flag[1] != "" {
				notes = append(notes, "--random-mm-"+flag[0]+" has no effect without --dataset-name random-mm")
			}
		}
		return notes, nil
	}
	if f.Buckets != "" || m.Path == "" && len(m.Sizes) == 0 {
		if m.Sizes, err = parseBuckets(cmp.Or(f.Buckets, "{(256,256,1):0.5,(720,1280,1):0.5}")); err != nil {
			return nil, err
		}
	}
	if f.Items+f.RangeRatio+f.Limit != "" || m.MaxItems == 0 {
		m.MinItems, m.MaxItems, err = f.counts()
	}
	if m.MaxItems == 0 { // as in vLLM, that leaves the text alone
		m.Sizes = nil
	}
	return nil, err
}

// counts follows vLLM: from floor(n(1-r)) to ceil(n(1+r)), and no more than the limit.
func (f *mediaFlags) counts() (least, most int, _ error) {
	base, err := strconv.ParseUint(cmp.Or(f.Items, "1"), 10, 16)
	if err != nil {
		return 0, 0, fmt.Errorf("--random-mm-base-items-per-request is %.20q; it must be a small whole number", f.Items)
	}
	ratio, err := strconv.ParseFloat(cmp.Or(f.RangeRatio, "0"), 64)
	if err != nil || !(ratio >= 0 && ratio <= 1) {
		return 0, 0, fmt.Errorf("--random-mm-num-mm-items-range-ratio is %.20q; it must be from 0 to 1", f.RangeRatio)
	}
	limit := struct {
		Image uint16 `json:"image"`
		Video uint16 `json:"video"`
	}{Image: 255}
	if json.Unmarshal([]byte(cmp.Or(f.Limit, "{}")), &limit, json.RejectUnknownMembers(true)) != nil {
		return 0, 0, errors.New(`--random-mm-limit-mm-per-prompt must be JSON such as '{"image":3,"video":0}'`)
	}
	least, most = int(math.Floor(float64(base)*(1-ratio))), min(int(math.Ceil(float64(base)*(1+ratio))), int(limit.Image))
	if least > most {
		return 0, 0, fmt.Errorf("a request would hold at least %d items, but may hold only %d; see --random-mm-limit-mm-per-prompt", least, most)
	}
	return least, most, nil
}

// bucket is one entry of a Python dictionary whose keys are tuples, which JSON would quote.
var bucket = regexp.MustCompile(`^["']?\((\d{1,6}),(\d{1,6}),(\d{1,6}),?\)["']?:([0-9.eE+-]+)(?:,|$)`)

func parseBuckets(text string) (sizes []loadcore.ImageSize, _ error) {
	misspelt := errors.New("--random-mm-bucket-config must give (height, width, 1) a weight above 0, as in '{(256, 256, 1): 0.5, (720, 1280, 1): 0.5}'")
	for rest := strings.Trim(strings.Join(strings.Fields(text), ""), "{}"); rest != ""; {
		found := bucket.FindStringSubmatch(rest)
		if found == nil {
			return nil, misspelt
		}
		rest = rest[len(found[0]):]
		height, _ := strconv.Atoi(found[1]) // they are digits
		width, _ := strconv.Atoi(found[2])
		switch weight, err := strconv.ParseFloat(found[4], 64); {
		case err != nil || weight < 0:
			return nil, misspelt
		case weight == 0:
		case found[3] != "1":
			return nil, fmt.Errorf("--random-mm-bucket-config asks for a video of %s frames, and loadline makes only images; give it the weight 0", found[3])
		default:
			sizes = append(sizes, loadcore.ImageSize{Height: height, Width: width, Weight: weight})
		}
	}
	if len(sizes) == 0 {
		return nil, misspelt
	}
	slices.SortStableFunc(sizes, func(a, b loadcore.ImageSize) int { return cmp.Or(a.Height-b.Height, a.Width-b.Width) })
	return sizes, nil
}
