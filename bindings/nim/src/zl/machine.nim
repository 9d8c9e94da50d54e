## What zl can tell about itself and the machine: versions, the diagnosis and the log.

import ./raw, ./private/calls

type
  Verdict* {.pure.} = enum
    Unknown = -1, Good, Note, Problem

  Finding* = object
    topic*: string  ## Such as "gpu", "driver", "access" or "hip".
    verdict*: Verdict
    text*: string
    advice*: string ## The next step, or "".

  LogLevel* {.pure.} = enum
    Off, Error, Warning, Info, Debug

proc libraryVersion*(): string = $zl_version()

proc llvmVersion*(): string = $zl_llvm_version()

proc diagnose*(root = ""): seq[Finding] =
  ## What this machine has for GPUs, and what it lacks. `root` stands in for / in reading /sys and /dev.
  var (options, diagnosis) = (sized ZlDiagnoseOptions, (ptr ZlDiagnosis)(nil))
  options.root = cText root
  attempt zl_diagnose(addr options, addr diagnosis)
  defer: zl_diagnosis_free(diagnosis)
  while (let finding = zl_diagnosis_finding(diagnosis, csize_t result.len); finding != nil):
    result.add Finding.describe(finding[])

proc setLog*(level: LogLevel; function: ZlLogFunction = nil; user: pointer = nil) =
  ## Sends messages up to `level` to stderr, or to `function`, which runs on any of zl's threads.
  zl_log_set(ZlLogLevel(ord level), function, user)
