/** What the server's calls give. Nodes and tensors go by their numbers within a model. */

/**
 * @typedef {Record<string, number | number[]>} Sizes
 * @typedef {{page: number, start: number, stop: number, total: number}} Paging
 * @typedef {{node: number, name: string | null, kind: string}} Link
 * @typedef {{element: HTMLElement, show: (route: import("./lib/route.js").Route) => unknown}} View
 */

/**
 * @typedef {"steps" | "parameters" | "macs" | "peak_bytes"} Total
 * @typedef {Record<Total | "uncosted_ops" | "unsized_tensors", number | null>} Totals
 * @typedef {Totals & {name: string, format: string, tags: Record<string, string>}} ModelFacts
 * @typedef {ModelFacts & {time_us: number | null}} ModelRow
 * @typedef {{value: string, models: number}} Choice
 *
 * @typedef {object} Models
 * @property {ModelRow[]} rows
 * @property {Paging} paging
 * @property {Record<Total, number | null> & Record<`partial_${Total}`, boolean> & {timed: number}} totals
 * @property {Choice[]} formats
 * @property {Choice[]} tags
 */

/**
 * @typedef {{name: string, is_shape: boolean, hint: number | (number | null)[] | null}} Bindable
 * @typedef {{dtype: string | null, shape: (number | null)[] | null, dims: (string | null)[] | null}} TensorType
 *
 * @typedef {object} Contents
 * @property {string} source
 * @property {string | null} producer
 * @property {number | null} time_us
 * @property {Bindable[]} bindable
 * @property {string[]} caveats
 * @property {{kind: string, ops: number}[]} ops
 * @property {(TensorType & {name: string | null})[]} inputs
 * @property {number} more_inputs
 * @property {{line: number | null, severity: string, message: string}[]} notes
 * @property {number} more_notes
 *
 * @typedef {ModelFacts & Contents} Overview
 */

/**
 * @typedef {object} TensorFacts
 * @property {number} tensor
 * @property {string | null} name
 * @property {string} role
 * @property {number | null} bytes
 * @property {number | null} first_step
 * @property {number | null} last_step
 * @property {number | null} lifetime
 * @property {boolean} returned
 *
 * @typedef {TensorFacts & TensorType} Tensor
 * @typedef {Tensor & {attributes: [string, string][]}} Detailed
 * @typedef {Detailed & {producer: Link, operand: string}} Operand
 * @typedef {Detailed & {readers: Link[], more_readers: number} & Record<"kept_by" | "alias_of", Link | null>} Output
 */

/**
 * @typedef {object} NodeFacts
 * @property {string} family
 * @property {string | null} op
 * @property {string | null} phase
 * @property {string | null} scope
 * @property {string | null} module
 * @property {string | null} source
 * @property {string} dump
 * @property {number | null} line
 * @property {number | null} step
 * @property {number | null} macs
 * @property {number | null} time_us
 * @property {Link | null} owner
 * @property {[string, string][]} attributes
 * @property {[string, string][]} raw
 * @property {Operand[]} inputs
 * @property {number} more_inputs
 * @property {Output[]} outputs
 * @property {number} more_outputs
 *
 * @typedef {Link & NodeFacts} GraphNode
 * @typedef {{path: string, module: string | null, node: number}} FoundModule
 * @typedef {{modules: FoundModule[], rows: (Link & {scope: string | null})[], total: number}} Found
 */

/**
 * @typedef {"macs" | "bytes" | "lifetime" | "time_us"} Figure
 * @typedef {"added" | "removed" | "changed"} Change
 *
 * @typedef {object} Box
 * @property {number} number
 * @property {string | null} key What opens it, if it is folded.
 * @property {string | null} around What closes the frame around it.
 * @property {number} node
 * @property {number} nodes How many it stands for, copies included.
 * @property {string} title
 * @property {string} fill
 * @property {boolean} is_lit
 * @property {Record<Figure, [value: number | null, isPartial: boolean]>} figures
 * @property {Change | null} change
 *
 * @typedef {object} Picture
 * @property {string} svg
 * @property {Box[]} boxes
 * @property {{number: number, key: string, unroll_key: string | null}[]} frames
 * @property {{tail: number, head: number, label: string, node: number | null, is_lit: boolean}[]} arrows
 * @property {[fill: string, families: string][]} legend
 * @property {string[]} omissions
 */

/**
 * @typedef {object} Question
 * @property {string} language
 * @property {string} text
 * @property {string} saved
 * @property {Record<string, string>} params
 * @property {string} models
 * @property {Sizes} sizes
 *
 * @typedef {object} Answer
 * @property {{name: string, is_numeric: boolean}[]} columns
 * @property {(string | null)[][]} rows
 * @property {Paging} paging
 * @property {boolean} is_cut
 * @property {string[]} warnings
 * @property {string} version
 *
 * @typedef {{model: string, nodes: number[], tensors: number[]}} Place
 * @typedef {{places: Place[], more: number, is_cut: boolean}} Matches
 * @typedef {{name: string, meaning: string, is_text: boolean, default?: unknown}} Parameter
 * @typedef {{name: string, summary: string, text: string, fields: Parameter[]}} SavedQuery
 * @typedef {{section: string, name: string, of: string | null, description: string | null}} Word
 */

/**
 * @typedef {object} Step
 * @property {number} step
 * @property {string | null} name
 * @property {string} kind
 * @property {string | null} phase
 * @property {number | null} live_bytes
 * @property {number} unsized_tensors
 *
 * @typedef {object} Timeline
 * @property {number | null} peak_bytes
 * @property {number | null} peak_step
 * @property {number} unsized_tensors
 * @property {number | null} lower_bound
 * @property {number | null} arena_bytes
 * @property {string[]} caveats
 * @property {number} last_step
 * @property {Step[]} points
 *
 * @typedef {Tensor & {producer: Link, kept_by: Link | null}} LiveTensor
 * @typedef {{step: Step | null, rows: LiveTensor[], paging: Paging}} Live
 */

/**
 * @typedef {{nodes: Record<"before" | "after", number | null>}} DiffRow
 * @typedef {DiffRow & {kind: string, before: string | null, after: string | null}} PairedNode
 * @typedef {PairedNode & {change: Change, detail: string}} ChangedNode
 * @typedef {PairedNode & Record<"before_us" | "after_us" | "change_us", number | null>} ChangedTime
 * @typedef {DiffRow & {times: number, before: string[], after: string[], detail: string | null}} Pattern
 *
 * @typedef {object} Diff
 * @property {"changes" | "patterns" | "times"} listing
 * @property {Record<Diff["listing"], number>} lists The length of each.
 * @property {DiffRow[]} rows
 * @property {Paging} paging
 * @property {Record<Change, number>} counts
 * @property {({total: string, partial: boolean[]} & Record<"before" | "after" | "change", number | null>)[]} totals
 * @property {string[]} caveats
 */

/**
 * @typedef {object} Calls
 * @property {{title: string, version: string}} state
 * @property {Models} models
 * @property {Overview} overview
 * @property {Record<string, string>} readings
 * @property {Picture} picture
 * @property {GraphNode} node
 * @property {Found} search
 * @property {Answer} answer
 * @property {string} csv
 * @property {Matches} matches
 * @property {SavedQuery[]} saved_queries
 * @property {Word[]} words
 * @property {Timeline} timeline
 * @property {Live} live
 * @property {Diff} diff
 * @property {Picture} diff_picture
 */

export {};
