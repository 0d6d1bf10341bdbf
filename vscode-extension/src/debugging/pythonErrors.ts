/** debugpy reports an exception as its `repr`. Of one of qdebug's own, this gives the message alone. */
export function pythonMessage(repr: string): string {
  const match = /^(?:Input|Limit)Error\('[\w-]+', (['"])((?:\\.|(?!\1)[^\\])*)\1/.exec(repr);
  return match?.[2]?.replace(/\\(['"\\])/g, "$1") ?? repr;
}
