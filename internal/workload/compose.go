package workload

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/loadline/loadline/internal/api"
	"github.com/loadline/loadline/loadcore"
)

// maxBatch is OpenAI's limit on the inputs of one request.
const maxBatch = 2048

// Trimmed is a workload without the settings that its API has no use for.
func Trimmed(w loadcore.Workload) loadcore.Workload {
	route := API(w)
	if _, err := api.Lookup(w.API); err != nil {
		return w // for Open to refuse
	}
	if !route.Streams() {
		w.OutputLen, w.OutputRangeRatio, w.IgnoreEOS = 0, 0, false
	}
	if route == api.Transcription {
		w.InputLen, w.InputRangeRatio, w.PrefixLen, w.RangeStyle = 0, 0, 0, ""
	}
	w.API, w.Chat = route.Stored(), route.TakesMessages()
	if w.BatchSize == 1 {
		w.BatchSize = 0
	}
	return w
}

// checkRoute refuses what the workload's API cannot take.
func checkRoute(w loadcore.Workload) error {
	switch route := API(w); {
	case w.BatchSize < 0 || w.BatchSize > maxBatch:
		return fmt.Errorf("--random-batch-size is %d; it must be from 1 to %d", w.BatchSize, maxBatch)
	case w.BatchSize > 1 && route != api.Embeddings && route != api.Rerank:
		return fmt.Errorf("--random-batch-size is for --backend openai-embeddings and vllm-rerank; a request to %s holds one prompt", route.Path)
	case w.QueryLen != 0 && (route != api.Rerank || w.Path != ""):
		return errors.New("--query-len is for made-up prompts on --backend vllm-rerank; drop it")
	case w.QueryLen < 0 || w.QueryLen > 0 && w.QueryLen >= w.InputLen:
		return fmt.Errorf("--query-len is %d; it must be at least 1, and leave some of the input length of %d for a document", w.QueryLen, w.InputLen)
	case w.TokenIDs && route == api.Rerank:
		return errors.New("a rerank takes only text; drop --token-ids")
	case route == api.Transcription && (w.Dataset != Random || w.TokenIDs):
		return errors.New("a transcription takes audio and no prompt; drop the dataset, and pass --audio-seconds or --media-path")
	}
	return checkMedia(w)
}

// checkRows refuses a file whose rows the workload cannot use as they are.
func (s *Source) checkRows() error {
	switch route := API(s.spec); {
	case !route.Streams() && (s.file.HasMessages || len(s.file.Fields) > 0):
		return fmt.Errorf("%s holds chat messages or whole requests, and %s takes only text; use a file of plain prompts", s.spec.Path, route.Path)
	case hasMedia(s.spec) && (s.file.HasMessages || len(s.file.Fields) > 0):
		return fmt.Errorf("%s holds chat messages or whole requests, and media are added only to plain prompts; put the media in its messages", s.spec.Path)
	case route.Stored() != "" && slices.Contains(s.file.Fields, "tools"):
		return fmt.Errorf("%s holds tools in chat's shape, which %s does not take; pass --backend openai-chat", s.spec.Path, route.Path)
	case s.file.HasIDs && route == api.Rerank:
		return fmt.Errorf("%s holds token ids, and a rerank takes only text", s.spec.Path)
	case s.spec.Dataset == Trace && s.promptsEach() > 1:
		return errors.New("a trace's row is one request with one prompt, so it cannot be batched or reranked")
	}
	return nil
}

// composed reports whether a request is more than one prompt and its output length.
func (s *Source) composed() bool {
	return s.settings.api != api.Bare && (!API(s.spec).Streams() || hasMedia(s.spec))
}

// KnowsLengths reports whether whole prompts are made up from Fit.Lexicon, so that a server should count what was asked.
func (s *Source) KnowsLengths() bool { return s.NeedsLexicon() && !hasMedia(s.spec) }

// promptsEach is how many prompts, or rows of the file, a request takes. A file gives a rerank's query too.
func (s *Source) promptsEach() int {
	if s.settings.api == api.Bare {
		return 1
	} else if API(s.spec) == api.Rerank && s.file != nil {
		return 1 + max(s.spec.BatchSize, 1)
	}
	return max(s.spec.BatchSize, 1)
}

// drawComposed makes requests out of the prompts of a plainer batch, so that every dataset serves every API.
func (b *Batch) drawComposed() error {
	s, route := b.source, API(b.source.spec)
	if len(s.media) > 0 {
		b.warn("%s is sent as it is, so a server's media cache may answer for each file after its first use; turn that cache off to measure their whole cost", s.spec.Media.Path)
	}
	if route == api.Transcription {
		return b.drawTranscription()
	}
	queryLen := 0
	if route == api.Rerank && s.file == nil {
		queryLen = cmp.Or(s.spec.QueryLen, max(s.spec.InputLen/2, 1))
	}
	prompts, err := b.barePrompts(queryLen)
	if err != nil {
		return err
	}
	b.times, b.cachedShare, b.warnings = prompts.times, prompts.cachedShare, append(b.warnings, prompts.warnings...)
	if !route.Streams() {
		return b.drawRows(prompts, queryLen)
	}
	b.lengths = prompts.lengths
	b.appendItem = func(buf []byte, i int) (Item, error) {
		text, err := prompts.appendItem(b.form.OpenParts(buf), i)
		if err != nil {
			return Item{}, err
		}
		items, err := b.mediaOf(i)
		// What an image costs in tokens is the model's secret.
		return Item{Body: b.form.Finish(b.form.CloseParts(text.Body, items), text.AskedOutput), AskedPrompt: loadcore.NoCount, AskedOutput: text.AskedOutput}, err
	}
	return nil
}

// barePrompts draws the prompts of all the batch's requests, each of which leaves room for a query.
func (b *Batch) barePrompts(queryLen int) (*Batch, error) {
	plain, fit, draw, each := *b.source, b.fit, b.draw, b.source.promptsEach()
	plain.settings.api = api.Bare
	// With no output, a made-up prompt may fill the whole context.
	if spec := &plain.spec; !API(*spec).Streams() && plain.file == nil {
		spec.InputLen -= queryLen
		longest := spec.PrefixLen + queryLen + around(spec.InputLen, spec.InputRangeRatio, spec.RangeStyle).high
		if limit := plain.contextLimit(fit); limit > 0 && longest > limit {
			return nil, fmt.Errorf("a prompt of %d tokens does not fit the context of %d; lower --random-input-len, or pass --overlong send", longest, limit)
		} else if draw.Headroom && limit > 0 {
			spec.InputLen, spec.InputRangeRatio, spec.RangeStyle = min(spec.InputLen, max(b.room()-queryLen-spec.PrefixLen, 1)), 0, ""
		}
		spec.Overlong = send
	}
	if draw.Count > maxCount/each {
		return nil, fmt.Errorf("%d requests of %d prompts are past the limit of %d prompts; lower --num-prompts or --random-batch-size", draw.Count, each, maxCount)
	}
	draw.Count, draw.Skip = draw.Count*each, draw.Skip*each
	return plain.Draw(fit, draw)
}

// drawRows serves embeddings and rerank. An engine reads the query again with each document, and counts it so.
func (b *Batch) drawRows(prompts *Batch, queryLen int) error {
	each, rerank := b.source.promptsEach(), API(b.source.spec) == api.Rerank
	var words *filler
	if queryLen > 0 {
		var err error
		if words, err = newFiller(b.fit, false); err != nil {
			return err
		}
	}
	b.lengths = func(i int) (input, _ int) {
		input, _ = prompts.lengths(i * each)
		return input + queryLen, 0
	}
	b.appendItem = func(buf []byte, i int) (Item, error) {
		next, asked := i*each, 0
		if queryLen > 0 {
			buf = append(words.appendPrompt(api.AppendQuery(buf), run{b.dice.fork(forQuery, uint64(i)), queryLen}), ',')
		} else if rerank {
			query, err := prompts.appendItem(api.AppendQuery(buf), next)
			if err != nil {
				return Item{}, err
			}
			buf, next = query.Body, next+1
			buf = append(buf, ',')
		}
		for buf = b.form.OpenPrompt(buf); next < (i+1)*each; next++ {
			prompt, err := prompts.appendItem(buf, next)
			if err != nil {
				return Item{}, err
			}
			buf, asked = prompt.Body, asked+prompt.AskedPrompt+queryLen
			if buf = append(buf, ','); prompt.AskedPrompt == loadcore.NoCount {
				asked = loadcore.NoCount
			}
		}
		return Item{Body: b.form.Finish(b.form.ClosePrompt(buf[:len(buf)-1]), 0), AskedPrompt: asked}, nil
	}
	return nil
}

func (b *Batch) drawTranscription() error {
	if len(b.source.media) == 0 {
		b.warn("made-up audio is noise, in which a model finds few words, so it costs less to decode than speech; --media-path sends your own")
	}
	b.lengths = func(int) (_, _ int) { return 0, 0 }
	b.appendItem = func(buf []byte, i int) (Item, error) {
		clips, err := b.mediaOf(i)
		if err != nil {
			return Item{}, err
		}
		return Item{Body: b.form.Upload(buf, clips[0]), AskedPrompt: loadcore.NoCount}, nil
	}
	return nil
}
