/* An FMU must export every function of the standard. These belong to what the model description does not
 * offer, and fail. They take no arguments here, which is safe because the caller cleans up in C. */
#ifdef _WIN32
#define EXPORT __declspec(dllexport)
#else
#define EXPORT __attribute__((visibility("default")))
#endif

enum { FMI3_ERROR = 3 };
#define ABSENT(name) EXPORT int fmi3##name(void) { return FMI3_ERROR; }

EXPORT void *fmi3InstantiateScheduledExecution(void) { return 0; }

ABSENT(GetFloat32) ABSENT(GetInt8) ABSENT(GetUInt8) ABSENT(GetInt16) ABSENT(GetUInt16) ABSENT(GetUInt32)
ABSENT(GetInt64) ABSENT(GetUInt64) ABSENT(GetString) ABSENT(GetBinary) ABSENT(GetClock) ABSENT(SetFloat32)
ABSENT(SetInt8) ABSENT(SetUInt8) ABSENT(SetInt16) ABSENT(SetUInt16) ABSENT(SetUInt32) ABSENT(SetInt64)
ABSENT(SetUInt64) ABSENT(SetString) ABSENT(SetBinary) ABSENT(SetClock) ABSENT(GetNumberOfVariableDependencies)
ABSENT(GetVariableDependencies) ABSENT(GetDirectionalDerivative) ABSENT(GetAdjointDerivative)
ABSENT(EnterConfigurationMode) ABSENT(ExitConfigurationMode) ABSENT(GetIntervalDecimal) ABSENT(GetIntervalFraction)
ABSENT(GetShiftDecimal) ABSENT(GetShiftFraction) ABSENT(SetIntervalDecimal) ABSENT(SetIntervalFraction)
ABSENT(SetShiftDecimal) ABSENT(SetShiftFraction) ABSENT(EvaluateDiscreteStates) ABSENT(EnterStepMode)
ABSENT(GetOutputDerivatives) ABSENT(ActivateModelPartition)
