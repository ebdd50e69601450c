file:
  - name: loadline/v1/record.proto
    package: loadline.v1
    messageType:
      - name: Record
        field:
          - name: index
            number: 1
            label: LABEL_OPTIONAL
            type: TYPE_UINT64
            jsonName: index
          - name: phase
            number: 2
            label: LABEL_OPTIONAL
            type: TYPE_ENUM
            typeName: .loadline.v1.Phase
            jsonName: phase
          - name: endpoint
            number: 3
            label: LABEL_OPTIONAL
            type: TYPE_UINT32
            jsonName: endpoint
          - name: body_sha256
            number: 4
            label: LABEL_OPTIONAL
            type: TYPE_BYTES
            jsonName: bodySha256
          - name: outcome
            number: 5
            label: LABEL_OPTIONAL
            type: TYPE_ENUM
            typeName: .loadline.v1.Outcome
            jsonName: outcome
          - name: status
            number: 6
            label: LABEL_OPTIONAL
            type: TYPE_UINT32
            jsonName: status
          - name: error
            number: 7
            label: LABEL_OPTIONAL
            type: TYPE_STRING
            jsonName: error
          - name: finish_reason
            number: 8
            label: LABEL_OPTIONAL
            type: TYPE_STRING
            jsonName: finishReason
          - name: scheduled_ns
            number: 9
            label: LABEL_OPTIONAL
            type: TYPE_INT64
            jsonName: scheduledNs
          - name: start_ns
            number: 10
            label: LABEL_OPTIONAL
            type: TYPE_INT64
            jsonName: startNs
          - name: sent_ns
            number: 11
            label: LABEL_OPTIONAL
            type: TYPE_INT64
            jsonName: sentNs
          - name: ended_ns
            number: 12
            label: LABEL_OPTIONAL
            type: TYPE_INT64
            jsonName: endedNs
          - name: send_lag_ns
            number: 13
            label: LABEL_OPTIONAL
            type: TYPE_INT64
            jsonName: sendLagNs
          - name: read_lag_ns
            number: 14
            label: LABEL_OPTIONAL
            type: TYPE_INT64
            jsonName: readLagNs
          - name: slot_wait_ns
            number: 15
            label: LABEL_OPTIONAL
            type: TYPE_INT64
            jsonName: slotWaitNs
          - name: connect_ns
            number: 16
            label: LABEL_OPTIONAL
            type: TYPE_INT64
            jsonName: connectNs
          - name: ttft_ns
            number: 17
            label: LABEL_OPTIONAL
            type: TYPE_INT64
            jsonName: ttftNs
          - name: answer_ns
            number: 18
            label: LABEL_OPTIONAL
            type: TYPE_INT64
            jsonName: answerNs
          - name: e2el_ns
            number: 19
            label: LABEL_OPTIONAL
            type: TYPE_INT64
            jsonName: e2elNs
          - name: chunks
            number: 20
            label: LABEL_OPTIONAL
            type: TYPE_UINT32
            jsonName: chunks
          - name: textless
            number: 21
            label: LABEL_OPTIONAL
            type: TYPE_BOOL
            jsonName: textless
          - name: prompt_tokens
            number: 22
            label: LABEL_OPTIONAL
            type: TYPE_SINT64
            jsonName: promptTokens
          - name: output_tokens
            number: 23
            label: LABEL_OPTIONAL
            type: TYPE_SINT64
            jsonName: outputTokens
          - name: cached_tokens
            number: 24
            label: LABEL_OPTIONAL
            type: TYPE_SINT64
            jsonName: cachedTokens
          - name: asked_prompt_tokens
            number: 25
            label: LABEL_OPTIONAL
            type: TYPE_SINT64
            jsonName: askedPromptTokens
          - name: asked_output_tokens
            number: 26
            label: LABEL_OPTIONAL
            type: TYPE_SINT64
            jsonName: askedOutputTokens
          - name: gaps_us
            number: 27
            label: LABEL_REPEATED
            type: TYPE_UINT32
            jsonName: gapsUs
          - name: text
            number: 28
            label: LABEL_OPTIONAL
            type: TYPE_STRING
            jsonName: text
          - name: request_id
            number: 29
            label: LABEL_OPTIONAL
            type: TYPE_STRING
            jsonName: requestId
          - name: bursts
            number: 30
            label: LABEL_OPTIONAL
            type: TYPE_UINT32
            jsonName: bursts
          - name: first_burst_tokens
            number: 31
            label: LABEL_OPTIONAL
            type: TYPE_UINT32
            jsonName: firstBurstTokens
          - name: buffered
            number: 32
            label: LABEL_OPTIONAL
            type: TYPE_BOOL
            jsonName: buffered
          - name: hidden_tokens
            number: 33
            label: LABEL_OPTIONAL
            type: TYPE_UINT32
            jsonName: hiddenTokens
          - name: whole
            number: 40
            label: LABEL_OPTIONAL
            type: TYPE_BOOL
            jsonName: whole
          - name: units
            number: 41
            label: LABEL_OPTIONAL
            type: TYPE_DOUBLE
            jsonName: units
      - name: Fault
        field:
          - name: kind
            number: 1
            label: LABEL_OPTIONAL
            type: TYPE_ENUM
            typeName: .loadline.v1.FaultKind
            jsonName: kind
          - name: reason
            number: 2
            label: LABEL_OPTIONAL
            type: TYPE_STRING
            jsonName: reason
    enumType:
      - name: Phase
        value:
          - name: PHASE_UNSPECIFIED
            number: 0
          - name: PHASE_LEAD_IN
            number: 1
          - name: PHASE_WINDOW
            number: 2
          - name: PHASE_TAIL
            number: 3
          - name: PHASE_PROBE
            number: 4
      - name: Outcome
        value:
          - name: OUTCOME_UNSPECIFIED
            number: 0
          - name: OUTCOME_COMPLETED
            number: 1
          - name: OUTCOME_HTTP_ERROR
            number: 2
          - name: OUTCOME_STREAM_ERROR
            number: 3
          - name: OUTCOME_TRUNCATED
            number: 4
          - name: OUTCOME_EMPTY
            number: 5
          - name: OUTCOME_MALFORMED
            number: 6
          - name: OUTCOME_TIMEOUT
            number: 7
          - name: OUTCOME_CONNECT_ERROR
            number: 8
          - name: OUTCOME_CLIENT_ERROR
            number: 9
          - name: OUTCOME_CANCELLED
            number: 10
          - name: OUTCOME_NOT_SENT
            number: 11
          - name: OUTCOME_UNKNOWN_FINISH
            number: 12
          - name: OUTCOME_RUNAWAY
            number: 13
          - name: OUTCOME_SKIPPED
            number: 14
      - name: FaultKind
        value:
          - name: FAULT_KIND_UNSPECIFIED
            number: 0
          - name: FAULT_KIND_INVALID
            number: 1
          - name: FAULT_KIND_FAILED
            number: 2
          - name: FAULT_KIND_BLOCKED
            number: 3
          - name: FAULT_KIND_UNSUPPORTED
            number: 4
    options:
      goPackage: github.com/loadline/loadline/proto/loadline/v1;loadlinev1
    syntax: proto3
    bufExtension:
      isImport: false
      isSyntaxUnspecified: false
  - name: loadline/v1/engine.proto
    package: loadline.v1
    dependency:
      - loadline/v1/record.proto
    messageType:
      - name: Endpoint
        field:
          - name: base_url
            number: 1
            label: LABEL_OPTIONAL
            type: TYPE_STRING
            jsonName: baseUrl
          - name: engine
            number: 2
            label: LABEL_OPTIONAL
            type: TYPE_STRING
            jsonName: engine
          - name: path
            number: 3
            label: LABEL_OPTIONAL
            type: TYPE_STRING
            jsonName: path
          - name: headers
            number: 4
            label: LABEL_REPEATED
            type: TYPE_MESSAGE
            typeName: .loadline.v1.Header
            jsonName: headers
            options:
              debugRedact: true
          - name: root_cas
            number: 5
            label: LABEL_OPTIONAL
            type: TYPE_BYTES
            jsonName: rootCas
          - name: insecure
            number: 6
            label: LABEL_OPTIONAL
            type: TYPE_BOOL
            jsonName: insecure
          - name: proxy
            number: 7
            label: LABEL_OPTIONAL
            type: TYPE_BOOL
            jsonName: proxy
          - name: api
            number: 8
            label: LABEL_OPTIONAL
            type: TYPE_STRING
            jsonName: api
          - name: metrics_urls
            number: 9
            label: LABEL_REPEATED
            type: TYPE_STRING
            jsonName: metricsUrls
          - name: flush_urls
            number: 10
            label: LABEL_REPEATED
            type: TYPE_STRING
            jsonName: flushUrls
      - name: Header
        field:
          - name: name
            number: 1
            label: LABEL_OPTIONAL
            type: TYPE_STRING
            jsonName: name
          - name: value
            number: 2
            label: LABEL_OPTIONAL
            type: TYPE_BYTES
            jsonName: value
      - name: Call
        field:
          - name: endpoint
            number: 1
            label: LABEL_OPTIONAL
            type: TYPE_MESSAGE
            typeName: .loadline.v1.Endpoint
            jsonName: endpoint
          - name: inspect
            number: 2
            label: LABEL_OPTIONAL
            type: TYPE_MESSAGE
            typeName: .loadline.v1.Inspect
            oneofIndex: 0
            jsonName: inspect
          - name: check_ready
            number: 3
            label: LABEL_OPTIONAL
            type: TYPE_MESSAGE
            typeName: .loadline.v1.CheckReady
            oneofIndex: 0
            jsonName: checkReady
          - name: flush
            number: 4
            label: LABEL_OPTIONAL
            type: TYPE_MESSAGE
            typeName: .loadline.v1.Flush
            oneofIndex: 0
            jsonName: flush
          - name: count_tokens
            number: 5
            label: LABEL_OPTIONAL
            type: TYPE_MESSAGE
            typeName: .loadline.v1.CountTokens
            oneofIndex: 0
            jsonName: countTokens
          - name: send
            number: 6
            label: LABEL_OPTIONAL
            type: TYPE_MESSAGE
            typeName: .loadline.v1.Send
            oneofIndex: 0
            jsonName: send
        oneofDecl:
          - name: kind
      - name: Inspect
      - name: CheckReady
      - name: Flush
      - name: CountTokens
        field:
          - name: model
            number: 1
            label: LABEL_OPTIONAL
            type: TYPE_STRING
            jsonName: model
          - name: text
            number: 2
            label: LABEL_OPTIONAL
            type: TYPE_BYTES
            jsonName: text
      - name: Send
        field:
          - name: body
            number: 1
            label: LABEL_OPTIONAL
            type: TYPE_BYTES
            jsonName: body
          - name: timeout_ns
            number: 2
            label: LABEL_OPTIONAL
            type: TYPE_INT64
            jsonName: timeoutNs
      - name: Answer
        field:
          - name: fault
            number: 1
            label: LABEL_OPTIONAL
            type: TYPE_MESSAGE
            typeName: .loadline.v1.Fault
            oneofIndex: 0
            jsonName: fault
          - name: server
            number: 2
            label: LABEL_OPTIONAL
            type: TYPE_MESSAGE
            typeName: .loadline.v1.Server
            oneofIndex: 0
            jsonName: server
          - name: flushed
            number: 3
            label: LABEL_OPTIONAL
            type: TYPE_MESSAGE
            typeName: .loadline.v1.Flushed
            oneofIndex: 0
            jsonName: flushed
          - name: tokens
            number: 4
            label: LABEL_OPTIONAL
            type: TYPE_UINT32
            oneofIndex: 0
            jsonName: tokens
          - name: record
            number: 5
            label: LABEL_OPTIONAL
            type: TYPE_MESSAGE
            typeName: .loadline.v1.Record
            oneofIndex: 0
            jsonName: record
        oneofDecl:
          - name: kind
      - name: Server
        field:
          - name: engine
            number: 1
            label: LABEL_OPTIONAL
            type: TYPE_STRING
            jsonName: engine
          - name: version
            number: 2
            label: LABEL_OPTIONAL
            type: TYPE_STRING
            jsonName: version
          - name: models
            number: 3
            label: LABEL_REPEATED
            type: TYPE_STRING
            jsonName: models
          - name: context_limit
            number: 4
            label: LABEL_OPTIONAL
            type: TYPE_UINT64
            jsonName: contextLimit
          - name: vocab_size
            number: 5
            label: LABEL_OPTIONAL
            type: TYPE_UINT64
            jsonName: vocabSize
          - name: simulated
            number: 6
            label: LABEL_OPTIONAL
            type: TYPE_BOOL
            jsonName: simulated
          - name: settings
            number: 7
            label: LABEL_REPEATED
            type: TYPE_MESSAGE
            typeName: .loadline.v1.Server.SettingsEntry
            jsonName: settings
          - name: started
            number: 8
            label: LABEL_OPTIONAL
            type: TYPE_STRING
            jsonName: started
          - name: processes
            number: 9
            label: LABEL_OPTIONAL
            type: TYPE_UINT32
            jsonName: processes
          - name: ranks
            number: 10
            label: LABEL_OPTIONAL
            type: TYPE_UINT32
            jsonName: ranks
          - name: addresses
            number: 11
            label: LABEL_REPEATED
            type: TYPE_STRING
            jsonName: addresses
        nestedType:
          - name: SettingsEntry
            field:
              - name: key
                number: 1
                label: LABEL_OPTIONAL
                type: TYPE_STRING
                jsonName: key
              - name: value
                number: 2
                label: LABEL_OPTIONAL
                type: TYPE_STRING
                jsonName: value
            options:
              mapEntry: true
      - name: Flushed
        field:
          - name: verdict
            number: 1
            label: LABEL_OPTIONAL
            type: TYPE_STRING
            jsonName: verdict
          - name: replies
            number: 2
            label: LABEL_REPEATED
            type: TYPE_MESSAGE
            typeName: .loadline.v1.Reply
            jsonName: replies
      - name: Reply
        field:
          - name: request
            number: 1
            label: LABEL_OPTIONAL
            type: TYPE_STRING
            jsonName: request
          - name: status
            number: 2
            label: LABEL_OPTIONAL
            type: TYPE_UINT32
            jsonName: status
          - name: body
            number: 3
            label: LABEL_OPTIONAL
            type: TYPE_STRING
            jsonName: body
    options:
      goPackage: github.com/loadline/loadline/proto/loadline/v1;loadlinev1
    syntax: proto3
    bufExtension:
      isImport: false
      isSyntaxUnspecified: false
  - name: loadline/v1/attempt.proto
    package: loadline.v1
    dependency:
      - loadline/v1/engine.proto
      - loadline/v1/record.proto
    messageType:
      - name: Attempt
        field:
          - name: run
            number: 1
            label: LABEL_OPTIONAL
            type: TYPE_STRING
            jsonName: run
          - name: trial
            number: 2
            label: LABEL_OPTIONAL
            type: TYPE_STRING
            jsonName: trial
          - name: serial
            number: 3
            label: LABEL_OPTIONAL
            type: TYPE_UINT64
            jsonName: serial
      - name: Assignment
        field:
          - name: endpoints
            number: 1
            label: LABEL_REPEATED
            type: TYPE_MESSAGE
            typeName: .loadline.v1.Endpoint
            jsonName: endpoints
          - name: requests
            number: 2
            label: LABEL_OPTIONAL
            type: TYPE_UINT64
            jsonName: requests
          - name: timeout_ns
            number: 3
            label: LABEL_OPTIONAL
            type: TYPE_INT64
            jsonName: timeoutNs
          - name: max_concurrency
            number: 4
            label: LABEL_OPTIONAL
            type: TYPE_UINT32
            jsonName: maxConcurrency
          - name: unpaced
            number: 5
            label: LABEL_OPTIONAL
            type: TYPE_BOOL
            jsonName: unpaced
          - name: keep_text
            number: 6
            label: LABEL_OPTIONAL
            type: TYPE_BOOL
            jsonName: keepText
          - name: drop_gaps
            number: 7
            label: LABEL_OPTIONAL
            type: TYPE_BOOL
            jsonName: dropGaps
          - name: request_id_prefix
            number: 8
            label: LABEL_OPTIONAL
            type: TYPE_STRING
            jsonName: requestIdPrefix
          - name: sample_endpoints
            number: 9
            label: LABEL_REPEATED
            type: TYPE_UINT32
            jsonName: sampleEndpoints
          - name: sample_gpus
            number: 10
            label: LABEL_OPTIONAL
            type: TYPE_BOOL
            jsonName: sampleGpus
          - name: sample_interval_ns
            number: 11
            label: LABEL_OPTIONAL
            type: TYPE_INT64
            jsonName: sampleIntervalNs
          - name: live_histograms
            number: 12
            label: LABEL_OPTIONAL
            type: TYPE_BOOL
            jsonName: liveHistograms
          - name: sessions
            number: 20
            label: LABEL_OPTIONAL
            type: TYPE_MESSAGE
            typeName: .loadline.v1.Sessions
            jsonName: sessions
      - name: Sessions
        field:
          - name: header
            number: 1
            label: LABEL_OPTIONAL
            type: TYPE_STRING
            jsonName: header
          - name: prefix
            number: 2
            label: LABEL_OPTIONAL
            type: TYPE_STRING
            jsonName: prefix
          - name: token_header
            number: 3
            label: LABEL_OPTIONAL
            type: TYPE_STRING
            jsonName: tokenHeader
          - name: live
            number: 4
            label: LABEL_OPTIONAL
            type: TYPE_UINT64
            jsonName: live
          - name: live_in_all
            number: 5
            label: LABEL_OPTIONAL
            type: TYPE_UINT64
            jsonName: liveInAll
          - name: bytes_each
            number: 6
            label: LABEL_OPTIONAL
            type: TYPE_UINT64
            jsonName: bytesEach
      - name: Turn
        field:
          - name: number
            number: 1
            label: LABEL_OPTIONAL
            type: TYPE_UINT32
            jsonName: number
          - name: after
            number: 2
            label: LABEL_REPEATED
            type: TYPE_UINT32
            jsonName: after
          - name: think_ns
            number: 3
            label: LABEL_OPTIONAL
            type: TYPE_INT64
            jsonName: thinkNs
          - name: text_from
            number: 4
            label: LABEL_OPTIONAL
            type: TYPE_UINT32
            jsonName: textFrom
          - name: text_to
            number: 5
            label: LABEL_OPTIONAL
            type: TYPE_UINT32
            jsonName: textTo
          - name: history
            number: 6
            label: LABEL_OPTIONAL
            type: TYPE_UINT32
            jsonName: history
          - name: quoted
            number: 7
            label: LABEL_OPTIONAL
            type: TYPE_BOOL
            jsonName: quoted
          - name: before_reply
            number: 8
            label: LABEL_OPTIONAL
            type: TYPE_STRING
            jsonName: beforeReply
          - name: after_reply
            number: 9
            label: LABEL_OPTIONAL
            type: TYPE_STRING
            jsonName: afterReply
          - name: base
            number: 10
            label: LABEL_OPTIONAL
            type: TYPE_UINT32
            jsonName: base
          - name: shared
            number: 11
            label: LABEL_OPTIONAL
            type: TYPE_UINT32
            jsonName: shared
      - name: Request
        field:
          - name: index
            number: 1
            label: LABEL_OPTIONAL
            type: TYPE_UINT64
            jsonName: index
          - name: phase
            number: 2
            label: LABEL_OPTIONAL
            type: TYPE_ENUM
            typeName: .loadline.v1.Phase
            jsonName: phase
          - name: offset_ns
            number: 3
            label: LABEL_OPTIONAL
            type: TYPE_INT64
            jsonName: offsetNs
          - name: endpoint
            number: 4
            label: LABEL_OPTIONAL
            type: TYPE_UINT32
            jsonName: endpoint
          - name: body_size
            number: 5
            label: LABEL_OPTIONAL
            type: TYPE_UINT32
            jsonName: bodySize
          - name: asked_prompt_tokens
            number: 6
            label: LABEL_OPTIONAL
            type: TYPE_SINT64
            jsonName: askedPromptTokens
          - name: asked_output_tokens
            number: 7
            label: LABEL_OPTIONAL
            type: TYPE_SINT64
            jsonName: askedOutputTokens
          - name: turn
            number: 20
            label: LABEL_OPTIONAL
            type: TYPE_MESSAGE
            typeName: .loadline.v1.Turn
            jsonName: turn
      - name: Batch
        field:
          - name: number
            number: 1
            label: LABEL_OPTIONAL
            type: TYPE_UINT64
            jsonName: number
          - name: records
            number: 2
            label: LABEL_REPEATED
            type: TYPE_MESSAGE
            typeName: .loadline.v1.Record
            jsonName: records
          - name: samples
            number: 3
            label: LABEL_REPEATED
            type: TYPE_MESSAGE
            typeName: .loadline.v1.Sample
            jsonName: samples
      - name: Sample
        field:
          - name: offset_ns
            number: 1
            label: LABEL_OPTIONAL
            type: TYPE_INT64
            jsonName: offsetNs
          - name: source
            number: 2
            label: LABEL_OPTIONAL
            type: TYPE_STRING
            jsonName: source
          - name: index
            number: 3
            label: LABEL_OPTIONAL
            type: TYPE_UINT32
            jsonName: index
          - name: name
            number: 4
            label: LABEL_OPTIONAL
            type: TYPE_STRING
            jsonName: name
          - name: values
            number: 5
            label: LABEL_REPEATED
            type: TYPE_MESSAGE
            typeName: .loadline.v1.Sample.ValuesEntry
            jsonName: values
        nestedType:
          - name: ValuesEntry
            field:
              - name: key
                number: 1
                label: LABEL_OPTIONAL
                type: TYPE_STRING
                jsonName: key
              - name: value
                number: 2
                label: LABEL_OPTIONAL
                type: TYPE_DOUBLE
                jsonName: value
            options:
              mapEntry: true
      - name: Summary
        field:
          - name: faults
            number: 1
            label: LABEL_REPEATED
            type: TYPE_MESSAGE
            typeName: .loadline.v1.Fault
            jsonName: faults
          - name: histograms
            number: 2
            label: LABEL_OPTIONAL
            type: TYPE_BYTES
            jsonName: histograms
          - name: clock
            number: 3
            label: LABEL_OPTIONAL
            type: TYPE_MESSAGE
            typeName: .loadline.v1.Clock
            jsonName: clock
          - name: stamp_source
            number: 4
            label: LABEL_OPTIONAL
            type: TYPE_STRING
            jsonName: stampSource
          - name: endpoint_round_trips_ns
            number: 5
            label: LABEL_REPEATED
            type: TYPE_INT64
            jsonName: endpointRoundTripsNs
          - name: cpu
            number: 6
            label: LABEL_OPTIONAL
            type: TYPE_DOUBLE
            jsonName: cpu
          - name: late_start_ns
            number: 7
            label: LABEL_OPTIONAL
            type: TYPE_INT64
            jsonName: lateStartNs
          - name: longest_pause_ns
            number: 8
            label: LABEL_OPTIONAL
            type: TYPE_INT64
            jsonName: longestPauseNs
      - name: Clock
        field:
          - name: offset_ns
            number: 1
            label: LABEL_OPTIONAL
            type: TYPE_INT64
            jsonName: offsetNs
          - name: bound_ns
            number: 2
            label: LABEL_OPTIONAL
            type: TYPE_INT64
            jsonName: boundNs
          - name: round_trip_ns
            number: 3
            label: LABEL_OPTIONAL
            type: TYPE_INT64
            jsonName: roundTripNs
          - name: drift_ppm
            number: 4
            label: LABEL_OPTIONAL
            type: TYPE_DOUBLE
            jsonName: driftPpm
    options:
      goPackage: github.com/loadline/loadline/proto/loadline/v1;loadlinev1
    syntax: proto3
    bufExtension:
      isImport: false
      isSyntaxUnspecified: false
  - name: loadline/v1/fleet.proto
    package: loadline.v1
    dependency:
      - loadline/v1/attempt.proto
      - loadline/v1/engine.proto
    messageType:
      - name: JoinRequest
        field:
          - name: min_version
            number: 1
            label: LABEL_OPTIONAL
            type: TYPE_UINT32
            jsonName: minVersion
          - name: max_version
            number: 2
            label: LABEL_OPTIONAL
            type: TYPE_UINT32
            jsonName: maxVersion
          - name: name
            number: 3
            label: LABEL_OPTIONAL
            type: TYPE_STRING
            jsonName: name
          - name: host
            number: 4
            label: LABEL_OPTIONAL
            type: TYPE_STRING
            jsonName: host
          - name: build
            number: 5
            label: LABEL_OPTIONAL
            type: TYPE_MESSAGE
            typeName: .loadline.v1.Build
            jsonName: build
          - name: cores
            number: 6
            label: LABEL_OPTIONAL
            type: TYPE_UINT32
            jsonName: cores
          - name: weight
            number: 7
            label: LABEL_OPTIONAL
            type: TYPE_DOUBLE
            jsonName: weight
          - name: near
            number: 8
            label: LABEL_REPEATED
            type: TYPE_STRING
            jsonName: near
          - name: allow_targets
            number: 9
            label: LABEL_REPEATED
            type: TYPE_STRING
            jsonName: allowTargets
          - name: features
            number: 10
            label: LABEL_REPEATED
            type: TYPE_STRING
            jsonName: features
          - name: labels
            number: 11
            label: LABEL_REPEATED
            type: TYPE_STRING
            jsonName: labels
          - name: near_local
            number: 12
            label: LABEL_REPEATED
            type: TYPE_STRING
            jsonName: nearLocal
      - name: Build
        field:
          - name: version
            number: 1
            label: LABEL_OPTIONAL
            type: TYPE_STRING
            jsonName: version
          - name: commit
            number: 2
            label: LABEL_OPTIONAL
            type: TYPE_STRING
            jsonName: commit
          - name: modified
            number: 3
            label: LABEL_OPTIONAL
            type: TYPE_BOOL
            jsonName: modified
          - name: go
            number: 4
            label: LABEL_OPTIONAL
            type: TYPE_STRING
            jsonName: go
          - name: platform
            number: 5
            label: LABEL_OPTIONAL
            type: TYPE_STRING
            jsonName: platform
      - name: JoinResponse
        field:
          - name: version
            number: 1
            label: LABEL_OPTIONAL
            type: TYPE_UINT32
            jsonName: version
          - name: session
            number: 2
            label: LABEL_OPTIONAL
            type: TYPE_STRING
            jsonName: session
          - name: features
            number: 3
            label: LABEL_REPEATED
            type: TYPE_STRING
            jsonName: features
      - name: ControlRequest
        field:
          - name: session
            number: 1
            label: LABEL_OPTIONAL
            type: TYPE_STRING
            jsonName: session
          - name: status
            number: 2
            label: LABEL_OPTIONAL
            type: TYPE_MESSAGE
            typeName: .loadline.v1.Status
            oneofIndex: 0
            jsonName: status
          - name: ping
            number: 3
            label: LABEL_OPTIONAL
            type: TYPE_MESSAGE
            typeName: .loadline.v1.Ping
            oneofIndex: 0
            jsonName: ping
        oneofDecl:
          - name: kind
      - name: ControlResponse
        field:
          - name: orders
            number: 1
            label: LABEL_OPTIONAL
            type: TYPE_MESSAGE
            typeName: .loadline.v1.Orders
            oneofIndex: 0
            jsonName: orders
          - name: pong
            number: 2
            label: LABEL_OPTIONAL
            type: TYPE_MESSAGE
            typeName: .loadline.v1.Pong
            oneofIndex: 0
            jsonName: pong
        oneofDecl:
          - name: kind
      - name: Ping
        field:
          - name: sent_ns
            number: 1
            label: LABEL_OPTIONAL
            type: TYPE_INT64
            jsonName: sentNs
      - name: Pong
        field:
          - name: ping_sent_ns
            number: 1
            label: LABEL_OPTIONAL
            type: TYPE_INT64
            jsonName: pingSentNs
          - name: received_ns
            number: 2
            label: LABEL_OPTIONAL
            type: TYPE_INT64
            jsonName: receivedNs
          - name: sent_ns
            number: 3
            label: LABEL_OPTIONAL
            type: TYPE_INT64
            jsonName: sentNs
      - name: Orders
        field:
          - name: attempt
            number: 1
            label: LABEL_OPTIONAL
            type: TYPE_MESSAGE
            typeName: .loadline.v1.Attempt
            jsonName: attempt
          - name: step
            number: 2
            label: LABEL_OPTIONAL
            type: TYPE_ENUM
            typeName: .loadline.v1.Step
            jsonName: step
          - name: start_ns
            number: 3
            label: LABEL_OPTIONAL
            type: TYPE_INT64
            jsonName: startNs
          - name: calls
            number: 4
            label: LABEL_REPEATED
            type: TYPE_UINT64
            jsonName: calls
          - name: dismissed
            number: 5
            label: LABEL_OPTIONAL
            type: TYPE_BOOL
            jsonName: dismissed
      - name: Status
        field:
          - name: attempt
            number: 1
            label: LABEL_OPTIONAL
            type: TYPE_MESSAGE
            typeName: .loadline.v1.Attempt
            jsonName: attempt
          - name: stage
            number: 2
            label: LABEL_OPTIONAL
            type: TYPE_ENUM
            typeName: .loadline.v1.Stage
            jsonName: stage
          - name: start_ns
            number: 3
            label: LABEL_OPTIONAL
            type: TYPE_INT64
            jsonName: startNs
          - name: in_flight
            number: 4
            label: LABEL_OPTIONAL
            type: TYPE_UINT32
            jsonName: inFlight
          - name: clock
            number: 5
            label: LABEL_OPTIONAL
            type: TYPE_MESSAGE
            typeName: .loadline.v1.Clock
            jsonName: clock
      - name: FetchAssignmentRequest
        field:
          - name: session
            number: 1
            label: LABEL_OPTIONAL
            type: TYPE_STRING
            jsonName: session
          - name: attempt
            number: 2
            label: LABEL_OPTIONAL
            type: TYPE_MESSAGE
            typeName: .loadline.v1.Attempt
            jsonName: attempt
      - name: FetchAssignmentResponse
        field:
          - name: assignment
            number: 1
            label: LABEL_OPTIONAL
            type: TYPE_MESSAGE
            typeName: .loadline.v1.Assignment
            jsonName: assignment
      - name: FetchShardRequest
        field:
          - name: session
            number: 1
            label: LABEL_OPTIONAL
            type: TYPE_STRING
            jsonName: session
          - name: attempt
            number: 2
            label: LABEL_OPTIONAL
            type: TYPE_MESSAGE
            typeName: .loadline.v1.Attempt
            jsonName: attempt
          - name: skip
            number: 3
            label: LABEL_OPTIONAL
            type: TYPE_UINT64
            jsonName: skip
      - name: FetchShardResponse
        field:
          - name: requests
            number: 1
            label: LABEL_REPEATED
            type: TYPE_MESSAGE
            typeName: .loadline.v1.Request
            jsonName: requests
          - name: bodies
            number: 2
            label: LABEL_OPTIONAL
            type: TYPE_BYTES
            jsonName: bodies
      - name: UploadRequest
        field:
          - name: session
            number: 1
            label: LABEL_OPTIONAL
            type: TYPE_STRING
            jsonName: session
          - name: attempt
            number: 2
            label: LABEL_OPTIONAL
            type: TYPE_MESSAGE
            typeName: .loadline.v1.Attempt
            jsonName: attempt
          - name: batches
            number: 3
            label: LABEL_REPEATED
            type: TYPE_MESSAGE
            typeName: .loadline.v1.Batch
            jsonName: batches
          - name: histograms
            number: 4
            label: LABEL_OPTIONAL
            type: TYPE_BYTES
            jsonName: histograms
      - name: UploadResponse
        field:
          - name: acknowledged
            number: 1
            label: LABEL_OPTIONAL
            type: TYPE_UINT64
            jsonName: acknowledged
      - name: ConcludeRequest
        field:
          - name: session
            number: 1
            label: LABEL_OPTIONAL
            type: TYPE_STRING
            jsonName: session
          - name: attempt
            number: 2
            label: LABEL_OPTIONAL
            type: TYPE_MESSAGE
            typeName: .loadline.v1.Attempt
            jsonName: attempt
          - name: summary
            number: 3
            label: LABEL_OPTIONAL
            type: TYPE_MESSAGE
            typeName: .loadline.v1.Summary
            jsonName: summary
      - name: ConcludeResponse
      - name: FetchCallRequest
        field:
          - name: session
            number: 1
            label: LABEL_OPTIONAL
            type: TYPE_STRING
            jsonName: session
          - name: id
            number: 2
            label: LABEL_OPTIONAL
            type: TYPE_UINT64
            jsonName: id
      - name: FetchCallResponse
        field:
          - name: call
            number: 1
            label: LABEL_OPTIONAL
            type: TYPE_MESSAGE
            typeName: .loadline.v1.Call
            jsonName: call
      - name: AnswerCallRequest
        field:
          - name: session
            number: 1
            label: LABEL_OPTIONAL
            type: TYPE_STRING
            jsonName: session
          - name: id
            number: 2
            label: LABEL_OPTIONAL
            type: TYPE_UINT64
            jsonName: id
          - name: answer
            number: 3
            label: LABEL_OPTIONAL
            type: TYPE_MESSAGE
            typeName: .loadline.v1.Answer
            jsonName: answer
      - name: AnswerCallResponse
    enumType:
      - name: Step
        value:
          - name: STEP_UNSPECIFIED
            number: 0
          - name: STEP_PREPARE
            number: 1
          - name: STEP_ARM
            number: 2
          - name: STEP_SEND
            number: 3
          - name: STEP_STOP
            number: 4
          - name: STEP_CONCLUDE
            number: 5
      - name: Stage
        value:
          - name: STAGE_UNSPECIFIED
            number: 0
          - name: STAGE_PREPARING
            number: 1
          - name: STAGE_PREPARED
            number: 2
          - name: STAGE_SENDING
            number: 3
          - name: STAGE_ENDED
            number: 4
    service:
      - name: FleetService
        method:
          - name: Join
            inputType: .loadline.v1.JoinRequest
            outputType: .loadline.v1.JoinResponse
          - name: Control
            inputType: .loadline.v1.ControlRequest
            outputType: .loadline.v1.ControlResponse
            clientStreaming: true
            serverStreaming: true
          - name: FetchAssignment
            inputType: .loadline.v1.FetchAssignmentRequest
            outputType: .loadline.v1.FetchAssignmentResponse
          - name: FetchShard
            inputType: .loadline.v1.FetchShardRequest
            outputType: .loadline.v1.FetchShardResponse
            serverStreaming: true
          - name: Upload
            inputType: .loadline.v1.UploadRequest
            outputType: .loadline.v1.UploadResponse
          - name: Conclude
            inputType: .loadline.v1.ConcludeRequest
            outputType: .loadline.v1.ConcludeResponse
          - name: FetchCall
            inputType: .loadline.v1.FetchCallRequest
            outputType: .loadline.v1.FetchCallResponse
          - name: AnswerCall
            inputType: .loadline.v1.AnswerCallRequest
            outputType: .loadline.v1.AnswerCallResponse
    options:
      goPackage: github.com/loadline/loadline/proto/loadline/v1;loadlinev1
    syntax: proto3
    bufExtension:
      isImport: false
      isSyntaxUnspecified: false
