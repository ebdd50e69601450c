# yaml-language-server: $schema=../manifest/sweep.schema.json
schema: loadline.sweep/v1
claim_boundary: OPERATOR_DECLARED_NOT_RUNTIME_ATTESTED
subject:
  model_id: example/made-up-model
  model_revision: "1111111111111111111111111111111111111111"
  weights_sha256: "2222222222222222222222222222222222222222222222222222222222222222"
  tokenizer_revision: "1111111111111111111111111111111111111111"
  tokenizer_sha256: "3333333333333333333333333333333333333333333333333333333333333333"
  template_sha256: null
  quantization: none
  precision: bf16
workload:
  dataset: random
  seed: 1
  input_len: 64
  output_len: 16
  fields: {temperature: 0.0}
load:
  rates: [5, 10, 20]
  runs: 2
  num_prompts: 40
protocol:
  flush: require
  order_seed: 1
objectives:
  ttft_ms: 500
  tpot_ms: 50
  attainment: 0.9
arms:
  - &first
    name: first
    endpoints: [http://127.0.0.1:18001]
    engine: vllm
    served_model: simulated
    build: the simulator of this checkout
    configuration: loadline sim --dialect vllm --listen 127.0.0.1:18001
    hardware: "none: simulated"
  - <<: *first
    name: second
    endpoints: [http://127.0.0.1:18002]
    engine: sglang
    configuration: loadline sim --dialect sglang --listen 127.0.0.1:18002
